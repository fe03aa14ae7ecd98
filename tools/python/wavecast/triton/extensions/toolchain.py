"""Puts the folder that poses as ROCm where libraries look for it, with the runtime for extensions in it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from wavecast import _core
from wavecast.errors import InputError
from wavecast.triton.extensions import runtime

_INCLUDE = Path(__file__).parent / "include"
# The real ones need libraries that only torch's build for ROCm has.
_HEADERS_OF_TORCH = (
    *(f"c10/hip/HIP{name}.h" for name in ("Exception", "Functions", "Guard", "Macros", "Stream")),
    *(f"ATen/hip/{name}.h" for name in ("Exceptions", "HIPContext", "HIPContextLight", "HIPEvent")),
    *(f"ATen/hip/impl/HIP{name}MasqueradingAsCUDA.h" for name in ("GuardImpl", "Stream")),
)
_LIBRARIES_OF_TORCH = ("libc10_hip.so", "libtorch_hip.so")

obstacle = ""  # why there is no such folder


def _unpack_runtime() -> Path:
    headers = {f"include/{path.relative_to(_INCLUDE)}": path.read_bytes() for path in _INCLUDE.rglob("*.h")}
    headers |= {f"include/{name}": b"#include <wavecast/torch_hip.h>\n" for name in _HEADERS_OF_TORCH}
    return _core.unpacked(headers | _core.hip_runtime_files()) / runtime.LIBRARY


def _environment(arch: _core.Arch, devices: int) -> dict[str, str]:
    """A Triton program runs without the tools."""
    global obstacle  # noqa: PLW0603
    try:
        library = _unpack_runtime()
        variables = _core.tool_environment(arch, devices, library)
        for name in _LIBRARIES_OF_TORCH:
            with contextlib.suppress(FileExistsError):
                Path(variables["ROCM_PATH"], "lib", name).symlink_to("libamdhip64.so")
        runtime.load(library)
    except (InputError, OSError) as error:
        obstacle = str(error)
        return {}
    obstacle = ""
    return variables


@contextlib.contextmanager
def on_path(arch: _core.Arch, devices: int) -> Iterator[None]:
    """What the program has made of a variable meanwhile stays."""
    ours = _environment(arch, devices)
    before = {name: os.environ.get(name) for name in ours}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name, value in before.items():
            if os.environ.get(name) != ours[name]:
                if name == "PATH" and name in os.environ:
                    os.environ[name] = os.environ[name].replace(f"{ours['ROCM_PATH']}/bin:", "", 1)
            elif value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
