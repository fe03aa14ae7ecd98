"""A Triton driver whose GPU is the simulator. Compiling stays with Triton's own AMD back end."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from wavecast import _core
from wavecast.triton import activation, benchmarks, insides
from wavecast.triton.insides import DriverBase, GPUTarget, ty_to_cpp
from wavecast.triton.kernel_files import load_kernel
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
        return native.current_stream(native.current_device())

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
    previous = insides.active_driver()
    # With no other GPU the driver stays, for Triton asks it to unload kernels as it frees them.
    shares_triton = previous is not _driver and (previous is not None or activation.has_real_gpu())
    if shares_triton:
        _driver.first_device = _BEYOND_REAL_DEVICES
    insides.use_driver(patches, _driver, restores=shares_triton)
    insides.compile_each_file_apart(patches)
    if not activation.can_import("torch"):
        insides.do_without_torch(patches)
