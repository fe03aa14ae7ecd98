"""A Triton driver whose GPU is the simulator. Compiling stays with Triton's own AMD back end."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import sys
from collections.abc import Callable
from typing import Any

import triton
from triton.backends import backends
from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.compiler import ASTSource

from wavecast import _core
from wavecast.triton import activation, benchmarks
from wavecast.triton.kernel_files import file_of, load_kernel
from wavecast.triton.launcher import Launcher
from wavecast.triton.options import MOST_DEVICES
from wavecast.triton.properties import triton_properties
from wavecast.triton.pytorch import native

_BEYOND_REAL_DEVICES = 16 * MOST_DEVICES


class Utils:
    def get_device_properties(self, device: object = None) -> dict[str, object]:
        return triton_properties(activation.current().arch)

    def load_binary(
        self, name: str, binary: bytes, shared: int, device: object
    ) -> tuple[object, object, int, int, int]:
        """The module, the function that each launch gets back, registers, spilled words and the largest block."""
        kernel = load_kernel(name, binary)
        most_threads = kernel.most_threads or activation.current().arch.threads_per_workgroup
        return kernel, kernel, kernel.vector_registers, kernel.scratch_bytes // 4, most_threads

    def unload_module(self, module: _core.Kernel) -> None:
        """Python frees it."""


class SimulatedDriver(DriverBase):  # type: ignore[misc]
    utils = Utils()
    launcher_cls = Launcher
    first_device = 0

    def __init__(self) -> None:
        self._devices: dict[tuple[str, int], int] = {}

    @classmethod
    def is_active(cls) -> bool:
        return activation.is_active()

    def get_current_device(self) -> int:
        """Triton keeps compiled code and the LDS limit by device, so each machine has numbers of its own."""
        arch = activation.current().arch
        first = self.first_device + MOST_DEVICES * len(self._devices)
        return self._devices.setdefault((arch.target, arch.lds_bytes), first) + native.current_device()

    def set_current_device(self, device: int) -> None:
        if native.is_loaded():
            self.get_device_interface().set_device(device)

    def get_current_stream(self, device: object = None) -> int:
        return int(native.loaded().get_stream(native.current_device())) if native.is_loaded() else 0

    def get_current_target(self) -> Any:
        arch = activation.current().arch
        return GPUTarget("hip", arch.target, arch.wave_size)

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        capability: tuple[int, int] = self.get_device_interface().get_device_capability()
        return capability

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", native.current_device())

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_benchmarker(self) -> Callable[..., Any]:
        return benchmarks.time_configuration

    def get_empty_cache_for_benchmark(self) -> None:
        """Predictions start with cold caches anyway."""

    def clear_cache(self, cache: object) -> None:
        """There is nothing to clear."""


_driver = SimulatedDriver()


def install(patches: activation.Patches) -> None:
    amd = backends["amd"]
    previous = triton.runtime.driver._active
    # With no other GPU the driver stays, for Triton asks it to unload kernels as it frees them.
    if previous is not _driver and (previous or activation.has_real_gpu()):
        _driver.first_device = _BEYOND_REAL_DEVICES
        patches.on_undo(lambda: triton.runtime.driver.set_active(previous))
    backends["amd"] = dataclasses.replace(amd, driver=SimulatedDriver)
    patches.on_undo(lambda: backends.update(amd=amd))
    triton.runtime.driver.set_active(_driver)
    _compile_each_file_apart(patches)
    if "torch" not in sys.modules and not activation.can_import("torch"):
        # Triton 3.6 imports torch to ask this of any tensor.
        patches.set(amd.compiler, "is_within_2gb", staticmethod(_is_within_2gb))


def _compile_each_file_apart(patches: activation.Patches) -> None:
    """Triton's cache would serve the code of an equal kernel in another file, and findings would name that file."""
    hash_plainly = ASTSource.hash

    def hash_with_file(source: Any) -> str:
        return hashlib.sha256(os.fsencode(hash_plainly(source) + file_of(source))).hexdigest()

    patches.set(ASTSource, "hash", hash_with_file)


def _is_within_2gb(argument: Any) -> bool:
    return hasattr(argument, "ptr_range") and argument.ptr_range() < 2**31
