"""What torch.cuda asks of the GPU's runtime: devices, streams and memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import torch

from wavecast import _core
from wavecast.errors import InputError
from wavecast.triton import activation, deferred
from wavecast.triton.callers import caller
from wavecast.triton.operator_records import OperatorCall
from wavecast.triton.properties import torch_properties
from wavecast.triton.pytorch import insides, native, operators

_CUDA = 1  # torch's number for the type of device
_UNCOUNTED = ("segment", "inactive_split", "inactive_split_bytes")


def device_count() -> int:
    return activation.current().options.devices


def get_device() -> int:
    return native.current_device()


def index_of(device: Any) -> int:
    """Triton's own numbers for devices tell machines apart too."""
    index = device if device is None or isinstance(device, int) else torch.device(device).index
    index = get_device() if index is None or index < 0 else activation.device_of_triton(index)
    if index >= device_count():
        raise RuntimeError(
            f"HIP error: invalid device ordinal: there is no cuda:{index} among the {device_count()} that wavecast "
            "simulates; --devices gives more"
        )
    return index


def set_device(device: int) -> None:
    native.loaded().set_device(index_of(device))


def exchange_device(device: int) -> int:
    if device < 0:
        return -1
    before = get_device()
    set_device(device)
    return before


def can_access_peer(device: int, peer: int) -> bool:
    return device != peer


def target() -> str:
    return activation.current().arch.target


def properties(device: Any = None) -> Any:
    return torch_properties(activation.current().arch, index_of(device))


def current_handle(device: int | None = None) -> int:
    return native.current_stream(index_of(device))


def stream_of_handle(handle: int, device: int) -> tuple[int, int, int]:
    return (handle, index_of(device), _CUDA)


def current_stream(device: int) -> tuple[int, int, int]:
    return stream_of_handle(current_handle(device), device)


def default_stream(device: int) -> tuple[int, int, int]:
    return stream_of_handle(0, device)


def set_stream(stream_id: int, device_index: int, device_type: int) -> None:
    set_device(device_index)
    native.loaded().set_stream(device_index, stream_id)


def is_capturing() -> bool:
    return operators.current_stream(None).capture is not None


def synchronize() -> None:
    with deferred.lock:
        activation.current().streams.synchronize(get_device())


def sleep(cycles: int) -> None:
    simulation, stream = activation.current(), operators.current_stream(None)
    call = OperatorCall("sleep", *caller(), _core.Cost(_core.Engine.compute, cycles / simulation.arch.peak_mhz, 0), [])
    if stream.capture:
        stream.capture.add_work(stream, lambda on: simulation.submit_operator(call, on), [], call[:3])
    else:
        simulation.submit_operator(call, stream)


def empty_strided(sizes: Any, strides: Any, dtype: Any) -> Any:
    return torch.ops.aten.empty_strided.default(sizes, strides, dtype=dtype, device=torch.device("cuda"))


def _statistics(device: int | None) -> dict[str, native.Statistic]:
    native.loaded().get_statistics(index_of(device), values := native.Statistics())
    return dict(zip(native.MEASURES, values, strict=True))


def _change_statistics(device: int | None, change: Callable[[dict[str, native.Statistic]], object]) -> None:
    change(values := _statistics(device))
    native.loaded().set_statistics(index_of(device), native.Statistics(*values.values()))


def memory_statistics(device: int) -> dict[str, Any]:
    """There are no pools and no fragments, so all counts as of the large pool."""

    def counts(value: native.Statistic) -> dict[str, int]:
        return {name: getattr(value, name) for name in ("current", "peak", "allocated", "freed")}

    values, nothing = _statistics(device), native.Statistic()
    values |= {"active": values["allocation"], "active_bytes": values["allocated_bytes"]}
    return {
        **{
            name: {"all": counts(value), "large_pool": counts(value), "small_pool": counts(nothing)}
            for name, value in (values | dict.fromkeys(_UNCOUNTED, nothing)).items()
        },
        **{name: counts(nothing) for name in ("oversize_allocations", "oversize_segments")},
        **dict.fromkeys(("num_alloc_retries", "num_ooms", "num_sync_all_streams", "max_split_size"), 0),
    }


def reset_peaks(device: int) -> None:
    def reset(values: dict[str, native.Statistic]) -> None:
        for value in values.values():
            value.peak = value.current

    _change_statistics(device, reset)


def reset_totals(device: int) -> None:
    def reset(values: dict[str, native.Statistic]) -> None:
        for value in values.values():
            value.allocated = value.freed = 0

    _change_statistics(device, reset)


def empty_cache() -> None:
    def release(values: dict[str, native.Statistic]) -> None:
        reserved = values["reserved_bytes"]
        spare = (reserved.current - values["allocated_bytes"].current) // native.SEGMENT * native.SEGMENT
        reserved.current, reserved.freed = reserved.current - spare, reserved.freed + spare

    activation.current().release_freed()
    for device in range(device_count()):
        _change_statistics(device, release)


def free_and_total(device: Any = None) -> tuple[int, int]:
    total = activation.current().arch.hbm_bytes
    return total - _statistics(index_of(device))["reserved_bytes"].current, total


def scatter(tensor: Any, devices: list[int], sizes: list[int] | None, dim: int, streams: Any = None) -> list[Any]:
    chunks = tensor.chunk(len(devices), dim) if sizes is None else tensor.split(sizes, dim)
    moved = []
    for chunk, device, stream in zip(chunks, devices, streams or [None] * len(devices), strict=False):
        with torch.cuda.stream(stream):
            moved.append(chunk.to(torch.device("cuda", device), non_blocking=True))
    return moved


def gather(tensors: list[Any], dim: int, device: int | None) -> Any:
    target = torch.device("cpu") if device == -1 else torch.device("cuda", index_of(device))
    return torch.cat([tensor.to(target) for tensor in tensors], dim)


def broadcast(tensor: Any, devices: list[int]) -> list[Any]:
    return [tensor.to(torch.device("cuda", device)) for device in devices]


def broadcast_each(tensors: list[Any], devices: list[int], buffer_size: int) -> list[list[Any]]:
    return [[tensor.to(torch.device("cuda", device)) for tensor in tensors] for device in devices]


def refusing(what: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise InputError(f"wavecast does not simulate {what}")

    return refuse


class NoAnnotations:
    def __getattr__(self, name: str) -> Callable[..., object]:
        return insides.constant(0)
