"""Finds the line of the user's program behind a launch or an operator."""

from __future__ import annotations

import importlib.util
import os
import sys
from functools import cache
from types import FrameType

# Part of the name of the folder where Inductor writes its code.
GENERATED = "wavecast-inductor-"


@cache
def _library_folders() -> tuple[str, ...]:
    specs = map(importlib.util.find_spec, ("triton", "torch", "wavecast"))
    folders = [folder + os.sep for spec in specs if spec for folder in spec.submodule_search_locations or []]
    return (*folders, importlib.import_module("contextlib").__file__ or "", "<eval_with_key>", "<frozen ")


@cache
def is_library(file: str) -> bool:
    return file.startswith(_library_folders()) or GENERATED in file


def caller() -> tuple[str, int]:
    """Libraries run code that they have generated as "<string>", but so does `python -c`."""
    frame: FrameType | None = sys._getframe()
    place = ("<unknown>", 0)
    while frame is not None:
        file = frame.f_code.co_filename
        if file == "<string>" and (place[1] == 0 or frame.f_back is None):
            place = (file, frame.f_lineno)
        elif file != "<string>" and not is_library(file):
            return file, frame.f_lineno
        frame = frame.f_back
    return place
