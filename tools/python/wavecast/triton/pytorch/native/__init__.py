"""Compiles the C++ beside this file against the torch in use, once, and loads it."""

from __future__ import annotations

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_uint64, c_void_p
from functools import cache
from pathlib import Path

from wavecast import _core
from wavecast.errors import InputError
from wavecast.triton.progress import tell_once

_HERE = Path(__file__).parent
_HEADER = "c10/core/Allocator.h"
LONGEST_ERROR = 512
STREAMS_IN_POOL = 32
SEGMENT = 2 << 20  # in which memory is reserved
MEASURES = ("allocation", "allocated_bytes", "requested_bytes", "reserved_bytes")


class Block(ctypes.Structure):
    _fields_ = tuple((name, c_uint64) for name in ("start", "size", "device", "stream", "serial", "is_blank"))


class Statistic(ctypes.Structure):
    _fields_ = tuple((name, c_int64) for name in ("current", "peak", "allocated", "freed"))


Statistics = Statistic * len(MEASURES)
Callback = ctypes.CFUNCTYPE(c_double, c_char_p, c_int64, c_int64, c_int64, c_void_p)

_SIGNATURES: dict[str, tuple[type | None, ...]] = {
    "configure": (None, c_int, c_int64),
    "install": (None, Callback),
    "uninstall": (None,),
    "use_cpu_kernel": (None, c_char_p, c_char_p),
    "mark_as_number": (None, c_void_p),
    "copy_number_mark": (None, c_void_p, c_void_p),
    "swap_memory": (None, c_void_p, c_void_p),
    "get_device": (c_int,),
    "set_device": (None, c_int),
    "get_stream": (c_int64, c_int),
    "set_stream": (None, c_int, c_int64),
    "hold": (c_bool, c_uint64, POINTER(Block)),
    "release": (None, c_uint64),
    "next_freed": (c_uint64, POINTER(c_uint64)),
    "latest_serial": (c_uint64,),
    "first_address": (c_uint64,),
    "high_water": (c_uint64,),
    "get_statistics": (None, c_int, POINTER(Statistics)),
    "set_statistics": (None, c_int, POINTER(Statistics)),
}


def _compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    found = chosen or list(filter(None, map(shutil.which, ("g++", "c++", "clang++"))))[:1]
    if not found or not shutil.which(found[0]):
        raise InputError("giving torch its GPU takes a C++ compiler, once; install g++, or name another in CXX")
    return found


def include_folder() -> Path:
    """A wheel has torch's headers in the package, and conda in the environment."""
    package = Path(sys.modules["torch"].__file__ or "").parent
    folders = [package / "include", (package / "lib/libc10.so").resolve().parents[1] / "include", Path("/usr/include")]
    if not (found := [folder for folder in folders if (folder / _HEADER).exists()]):
        raise InputError(f"this torch lacks its C++ headers, such as {_HEADER}; on Debian, install libtorch-dev")
    return found[0]


def _build() -> bytes:
    torch = sys.modules["torch"]
    command = [*_compiler(), "-std=c++20", "-shared", "-fPIC", "-w", str(_HERE / "device.cpp")]
    command += [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}", f"-I{include_folder()}"]
    command += [f"-L{Path(torch.__file__ or '').parent / 'lib'}", "-lc10", "-ltorch_cpu"]
    tell_once(f"compiling the simulated GPU's device for torch {torch.__version__}; this happens once")
    with _core.TemporaryFolder() as folder:
        done = subprocess.run(
            [*command, "-o", folder / "device.so"], capture_output=True, errors="replace", check=False
        )
        if done.returncode != 0:
            errors = [line for line in done.stderr.splitlines() if "error" in line] or [done.stderr]
            raise ImportError(f"{command[0]} cannot compile the device against it: {errors[0]}")
        return (folder / "device.so").read_bytes()


@cache
def loaded() -> ctypes.PyDLL:
    """torch must have been imported."""
    torch = sys.modules["torch"]
    sources = [path.read_text("utf-8") for path in sorted(_HERE.iterdir()) if path.suffix in (".h", ".cpp")]
    key = "\n".join([torch.__version__, torch.version.git_version, os.path.realpath(torch.__file__ or ""), *sources])
    with _core.TemporaryFolder() as folder:
        (folder / "device.so").write_bytes(_core.cached(key, _build))
        library = ctypes.PyDLL(str(folder / "device.so"))
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    return library


def is_loaded() -> bool:
    return loaded.cache_info().currsize > 0


def current_device() -> int:
    return int(loaded().get_device()) if is_loaded() else 0


def current_stream(device: int) -> int:
    return int(loaded().get_stream(device)) if is_loaded() else 0
