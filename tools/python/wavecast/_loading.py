"""Loads the compiled module so that it can share a process with a conda environment's packages.

A process has one library of a name, the first that was loaded. conda brings its own libstdc++, zlib and others, which
may be newer or older than those that the module was built with. Only the newer of each serves both sides.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

_CXX, _UNWINDER = "libstdc++.so.6", "libgcc_s.so.1"


def _libraries_of(module: str) -> dict[str, Path]:
    """Those that it would get by itself, by name. Asking this process's loader would load them."""
    environment = os.environ | {"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])}
    listing = subprocess.run(["ldd", module], capture_output=True, env=environment, check=False).stdout
    return {name: Path(path) for name, path in re.findall(r"(\S+) => (/.*) \(0x", os.fsdecode(listing))}


def _version(library: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", library.resolve().name)]


def _load_unless_loaded(library: Path) -> None:
    try:
        ctypes.CDLL(library.name, os.RTLD_NOLOAD)
    except OSError:
        with contextlib.suppress(OSError):  # Importing the module then tells what is missing.
            ctypes.CDLL(str(library))


def _load_the_newer_libraries(module: str, folder: Path) -> None:
    newer = {
        name: max(folder / name, ours, key=_version)
        for name, ours in _libraries_of(module).items()
        if (folder / name).exists()
    }
    # These go first, since others would bring their own. The unwinder has no version in its name, and comes with GCC.
    first = [newer[_CXX].with_name(_UNWINDER), newer[_CXX]] if _CXX in newer else []
    for library in [*first, *newer.values()]:
        _load_unless_loaded(library)


def _load_core() -> None:
    spec, conda = importlib.util.find_spec("wavecast._core"), Path(sys.base_prefix)
    if spec and spec.origin and (conda / "conda-meta").is_dir():
        with contextlib.suppress(FileNotFoundError):  # no ldd
            _load_the_newer_libraries(spec.origin, conda / "lib")
    try:
        importlib.import_module("wavecast._core")
    except ImportError as error:
        if not re.search(r"version .(GLIBCXX|CXXABI)_", str(error)):
            raise
        raise ImportError(
            f"{error}. That C++ library is older than the one that wavecast was built with. If another package loaded "
            "it, import wavecast first; in conda, 'conda install -c conda-forge libstdcxx-ng' brings a newer one"
        ) from None


_load_core()
