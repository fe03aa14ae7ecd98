"""Finds the line of the user's program behind a launch or an operator, and its name for a kernel."""

from __future__ import annotations

import importlib.util
import os
import site
import sys
import sysconfig
from functools import cache
from types import FrameType

from wavecast import _core

# Part of the name of the folder where Inductor writes its code.
GENERATED = "wavecast-inductor-"
_INSTALLED = tuple(
    folder + os.sep
    for folder in (*site.getsitepackages(), site.getusersitepackages(), *map(sysconfig.get_path, ("stdlib", "scripts")))
)


@cache
def _library_folders() -> tuple[str, ...]:
    specs = map(importlib.util.find_spec, ("triton", "torch", "wavecast"))
    folders = [folder + os.sep for spec in specs if spec for folder in spec.submodule_search_locations or []]
    return (*folders, os.path.join(sysconfig.get_path("stdlib"), "contextlib.py"), "<eval_with_key>", "<frozen ")


@cache
def is_library(file: str) -> bool:
    return file.startswith(_library_folders()) or GENERATED in file


@cache
def _rank(file: str) -> int:
    """0 for the user's own code. Libraries run code that they have generated as "<string>", but so does `python -c`."""
    if is_library(file):
        return 3
    return 2 if file == "<string>" else 1 if file.startswith(_INSTALLED) else 0


def caller() -> tuple[str, int]:
    """The innermost line of the user's own, or else of a package that has been installed."""
    frame: FrameType | None = sys._getframe()
    best, place = 3, ("<unknown>", 0)
    while frame is not None and best > 0:
        file = frame.f_code.co_filename
        rank = 0 if file == "<string>" and frame.f_back is None else _rank(file)
        if rank < best:
            best, place = rank, (file, frame.f_lineno)
        frame = frame.f_back
    return place


def short_name(kernel: str) -> str:
    """As "scale<4>" for the symbol of a C++ kernel. Any other name stays."""
    if not kernel.startswith("_Z"):
        return kernel
    return _core.without_parameters(
        _core.demangled(kernel).replace("(anonymous namespace)::", "").removeprefix("void ")
    )
