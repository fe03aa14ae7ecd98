"""Lets CPU-only torch pretend to have the device "cuda".

Every tensor stays in the CPU's memory. A mark on its storage says that the program believes it to be on the GPU, so
`device`, `.cuda()` and `.cpu()` answer, copy and alias as they would there.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
import torch.utils._device
from torch.overrides import TorchFunctionMode

from wavecast.triton import activation, contents

Tensor = torch.Tensor
MARK = "_wavecast_on_gpu"
_GPU = torch.device("cuda", 0)

_PROPERTIES = {
    Tensor.device.__get__: _GPU,
    Tensor.is_cuda.__get__: True,
    Tensor.is_cpu.__get__: False,
    Tensor.get_device: 0,
}
# What Triton asks of each argument at each launch, and what takes a device without making a tensor.
_PASSED_ON = {Tensor.data_ptr, Tensor.dtype.__get__, Tensor.untyped_storage, torch.device, torch._C._nn._parse_to}
_EMPTY = {torch.empty, torch.empty_like, torch.empty_strided, Tensor.new_empty, Tensor.new_empty_strided}
_MAY_SHARE = {torch.as_tensor, torch.asarray}
# A GPU sums these in f32. With 16-bit types, the CPU's versions are less exact or a hundred times slower.
_SUMS = {
    *(getattr(owner, name) for owner in (torch, Tensor) for name in ("matmul", "mm", "bmm", "addmm", "baddbmm")),
    *(getattr(torch.nn.functional, name) for name in ("linear", "layer_norm", "group_norm", "conv1d", "conv2d")),
    Tensor.__matmul__,
    torch.layer_norm,
}


def _storage(tensor: Any) -> Any:
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def _is_on_gpu(tensor: Any) -> bool:
    return hasattr(_storage(tensor), MARK)


def _put_on_gpu(tensor: Any) -> Any:
    setattr(_storage(tensor), MARK, True)
    return tensor


def _names_gpu(device: Any) -> bool:
    return isinstance(device, int) or torch.device(device).type == "cuda"


def _tensors(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, (list, tuple)) and value and not isinstance(value[0], (float, bool)):
            yield from (item for item in value if isinstance(item, Tensor))


def _moved(tensor: Any, to_gpu: bool, dtype: Any = None, copy: bool = False, memory_format: Any = None) -> Any:
    crosses = to_gpu != _is_on_gpu(tensor)
    result = tensor.to(
        dtype or tensor.dtype, copy=copy or crosses, memory_format=memory_format or torch.preserve_format
    )
    return _put_on_gpu(result) if to_gpu else result


def _to(tensor: Any, *args: Any, copy: bool = False, **kwargs: Any) -> Any:
    # torch would look a device's number up among real ones.
    given = [_GPU if type(arg) is int else arg for arg in args if not isinstance(arg, bool)]
    named = kwargs | {"device": _GPU} if type(kwargs.get("device")) is int else kwargs
    device, dtype, _, memory_format = torch._C._nn._parse_to(*given, **named)
    if device is not None and device.type not in ("cpu", "cuda"):
        return tensor.to(*args, copy=copy, **kwargs)
    model = next(_tensors([*args, *kwargs.values()]), tensor if device is None else None)
    return _moved(tensor, _names_gpu(device) if model is None else _is_on_gpu(model), dtype, copy, memory_format)


_REPLACED: dict[object, Callable[..., Any]] = {
    Tensor.to: _to,
    Tensor.type_as: _to,
    Tensor.cuda: lambda tensor, *_, **named: _moved(tensor, True, memory_format=named.get("memory_format")),
    Tensor.cpu: lambda tensor, **named: _moved(tensor, False, **named),
    Tensor.pin_memory: lambda tensor, *_, **__: tensor.clone(),
    Tensor.register_hook: lambda tensor, hook: tensor.register_hook(
        with_gradients_on_gpu(hook) if _is_on_gpu(tensor) else hook
    ),
    Tensor.record_stream: lambda tensor, stream: None,
}


def _narrow_type(inputs: list[Any]) -> Any:
    dtypes = {tensor.dtype for tensor in inputs}
    return dtypes.pop() if dtypes in ({torch.float16}, {torch.bfloat16}) else None


def _in_f32(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], narrow: Any) -> Any:
    def widened(value: Any) -> Any:
        return value.float() if isinstance(value, Tensor) else value

    return function(*map(widened, args), **{key: widened(value) for key, value in kwargs.items()}).to(narrow)


def _note_writes(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Most writes show in the contents, but not one of all ones, such as `fill_(-1)`."""
    name = getattr(function, "__name__", "")
    is_in_place = name == "__setitem__" or (name.endswith("_") and not name.endswith("__") and name != "requires_grad_")
    for tensor in _tensors([kwargs.get("out"), *([*args[:1], kwargs.get("tensor")] if is_in_place else [])]):
        contents.mark(_storage(tensor), contents.Contents.DEFINED)


def _call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    inputs = list(_tensors([*args, *kwargs.values()]))
    device = kwargs.get("device")
    if device is None and function in torch.utils._device._device_constructors():
        device = torch.utils._device.CURRENT_DEVICE
    to_gpu = any(map(_is_on_gpu, inputs)) if device is None else _names_gpu(device)
    if to_gpu and device is not None:
        kwargs = kwargs | {"device": "cpu"}
    if kwargs.get("pin_memory"):
        kwargs = kwargs | {"pin_memory": False}

    narrow = _narrow_type(inputs) if to_gpu and function in _SUMS and not {"out", "out_dtype"} & set(kwargs) else None
    result = _in_f32(function, args, kwargs, narrow) if narrow else function(*args, **kwargs)
    _note_writes(function, args, kwargs)
    if function in _MAY_SHARE:
        return _moved(result, to_gpu)
    if to_gpu:
        on_cpu = [_storage(tensor) for tensor in inputs if not _is_on_gpu(tensor)]
        for tensor in _tensors([result]):
            if not any(_storage(tensor) is storage for storage in on_cpu):
                _put_on_gpu(tensor)
        if function in _EMPTY and activation.current().options.check and result.layout == torch.strided:
            contents.mark_unwritten(result.untyped_storage())
    return result


class SimulatedDevice(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function in _PASSED_ON or not activation.is_active():
            return function(*args, **kwargs or {})
        if function in _PROPERTIES:
            return _PROPERTIES[function] if _is_on_gpu(args[0]) else function(*args)
        if function in _REPLACED:
            return _REPLACED[function](*args, **kwargs or {})
        return _call(function, args, kwargs or {})


def install(patches: activation.Patches) -> None:
    patches.enter(SimulatedDevice())

    # A mode belongs to one thread.
    def start(thread: threading.Thread, start_plainly: Callable[..., None] = threading.Thread.start) -> None:
        setattr(thread, "run", with_device(thread.run))  # noqa: B010
        start_plainly(thread)

    patches.set(threading.Thread, "start", start)


def with_device(callback: Callable[..., Any]) -> Callable[..., Any]:
    """For a function of the program's that torch calls back: the mode is off inside any call that it has passed on."""

    @functools.wraps(callback)
    def call(*args: Any, **kwargs: Any) -> Any:
        with SimulatedDevice():
            return callback(*args, **kwargs)

    return call


def with_gradients_on_gpu(callback: Callable[..., Any]) -> Callable[..., Any]:
    """torch's C++ code makes gradients, unseen by the mode."""

    def call(*args: Any) -> Any:
        with torch._C.DisableTorchFunction():
            for gradient in _tensors(args):
                _put_on_gpu(gradient)
        return with_device(callback)(*args)

    return call
