"""What `torch.cuda` answers about the simulated GPU. Launches end before they return, so nothing waits."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from wavecast.errors import InputError
from wavecast.triton import activation
from wavecast.triton.progress import tell_once
from wavecast.triton.properties import torch_properties

# Programs ask only whether it is set, or is recent enough for a target.
_HIP_VERSION = "7.2.0"


def _constant(value: object = None) -> Callable[..., object]:
    return lambda *args, **kwargs: value


class Event:
    """Its clock is the predicted time of the Triton launches so far."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        self._microseconds = 0.0

    def record(self, stream: object = None) -> None:
        self._microseconds = activation.current().microseconds

    def elapsed_time(self, end: Event) -> float:
        simulation = activation.current()
        if not simulation.options.timing:
            raise InputError("an event's time is a prediction, which --no-timing has switched off")
        tell_once(f"events give the time predicted for Triton kernels on {simulation.arch.name}, not a measured one")
        return (end._microseconds - self._microseconds) / 1000

    synchronize = wait = _constant()
    query = _constant(True)


class Stream(contextlib.nullcontext[None]):
    cuda_stream = 0
    device = torch.device("cuda", 0)

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    synchronize = wait_event = wait_stream = _constant()
    query = _constant(True)


class Scope(contextlib.nullcontext[None]):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()


class Graph:
    def __new__(cls, *args: object, **kwargs: object) -> NoReturn:
        raise InputError("CUDA graphs are not simulated; launch the kernels directly, or time them with do_bench")


_CpuGenerator: Any = torch.Generator


class _GeneratorType(type(torch.Generator)):  # type: ignore[misc]
    def __call__(cls, device: object = None) -> Any:
        return _CpuGenerator()

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _CpuGenerator)


def _properties(device: object = None) -> Any:
    return torch_properties(activation.current().arch)


def install(patches: activation.Patches) -> None:
    does_nothing = "init synchronize empty_cache set_device set_stream ipc_collect"
    does_nothing += " reset_peak_memory_stats reset_max_memory_allocated"
    is_zero = "current_device memory_allocated max_memory_allocated memory_reserved max_memory_reserved"
    constants = {
        **dict.fromkeys(does_nothing.split()),
        **dict.fromkeys(is_zero.split(), 0),
        **dict.fromkeys(("is_available", "is_bf16_supported"), True),
        **dict.fromkeys(("current_stream", "default_stream"), Stream()),
        "is_current_stream_capturing": False,
        "device_count": 1,
    }
    # No object may serve two names: importing torch._dynamo, as the optimisers do, looks them up by identity.
    answers: dict[str, object] = {
        **{name: _constant(value) for name, value in constants.items()},
        **{name: type(name, (Scope,), {}) for name in ("device", "device_of", "stream")},
        "get_device_properties": _properties,
        "get_device_name": lambda device=None: _properties().name,
        "get_device_capability": lambda device=None: (_properties().major, _properties().minor),
        "mem_get_info": lambda device=None: (_properties().total_memory,) * 2,
        # Random tensors come from the CPU's generator.
        "manual_seed": lambda seed: torch.default_generator.manual_seed(int(seed)),
        "manual_seed_all": lambda seed: torch.default_generator.manual_seed(int(seed)),
        "initial_seed": torch.default_generator.initial_seed,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda state, device=None: torch.set_rng_state(state),
        "Event": Event,
        "Stream": Stream,
        "ExternalStream": type("ExternalStream", (Stream,), {}),
        "CUDAGraph": Graph,
    }
    for name, answer in answers.items():
        patches.set(torch.cuda, name, answer)
    for name in ("range_push", "range_pop", "mark"):
        patches.set(torch.cuda.nvtx, name, _constant())
    if hasattr(torch, "accelerator"):
        patches.set(torch.accelerator, "synchronize", _constant())
    patches.set(torch.version, "hip", torch.version.hip or _HIP_VERSION)
    patches.set(torch.version, "cuda", None)
    patches.set(torch, "Generator", _GeneratorType("Generator", (_CpuGenerator,), {}))
