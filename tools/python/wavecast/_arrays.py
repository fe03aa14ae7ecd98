"""Finds the memory behind NumPy arrays and torch tensors, without copying and without importing torch."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from wavecast.errors import InputError

# NumPy, ml_dtypes and torch spell these alike; Triton's own spellings follow.
_DTYPES = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    "float8_e4m3fnuz": "f8e4m3fnuz",
    "float8_e5m2fnuz": "f8e5m2fnuz",
    "float8_e8m0fnu": "e8m0",
    "bool": "u8",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bf16": "bf16",
    "fp8e4nv": "f8e4m3",
    "fp8e5": "f8e5m2",
    "fp8e4b8": "f8e4m3fnuz",
    "fp8e5b16": "f8e5m2fnuz",
}


def dtype_name(dtype: object) -> str | None:
    return _DTYPES.get(str(dtype).removeprefix("torch."))


@cache
def element_bytes(dtype: str) -> int:
    """Of one of wavecast's dtypes."""
    return 8 if dtype.endswith("64") else 4 if dtype.endswith("32") else 2 if dtype.endswith("16") else 1


def host_bytes(address: int, size: int) -> np.ndarray[Any, np.dtype[np.uint8]]:
    """The memory itself, not a copy."""
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), np.uint8)


class Layout(NamedTuple):
    """Where the elements of a view lie. Strides are in bytes."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    element_bytes: int
    whole: tuple[tuple[int, int], ...]  # extents and strides of the array that it was taken from, if that is known


class View(NamedTuple):
    """An array, and the allocation that it is part of."""

    address: int
    dtype: str
    shape: tuple[int, ...] | None  # None unless the elements lie row by row with no gaps
    start: int
    end: int
    owner: object  # keeps the allocation alive
    writable: bool = True
    layout: Layout | None = None  # None if a kernel may reach all of the allocation
    device_start: int = 0  # where the allocation must lie because other data points to it; 0 for anywhere


# Each gives the allocation of a simulated GPU that has an address, or None.
simulated_memories: list[Callable[[int], Any]] = []


def view_of(array: Any, name: str) -> View | None:
    """None for what is no array."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        with torch._C.DisableTorchFunction():
            return _tensor_view(array, name)
    if isinstance(array, np.ndarray):
        return _numpy_view(array, name)
    if not hasattr(array, "data_ptr"):
        return None
    return _wrapper_view(array, name)


def _typed(dtype: object, item_bytes: int, shape: tuple[int, ...] | None) -> tuple[str, tuple[int, ...] | None]:
    """Elements of a type that wavecast lacks are taken as their bytes."""
    if known := dtype_name(dtype):
        return known, shape
    return "u8", shape if shape is None or item_bytes == 1 else (*shape, item_bytes)


def _tensor_view(tensor: Any, name: str) -> View:
    storage = tensor.untyped_storage()
    if tensor.is_cuda:
        storage = (
            next(filter(None, (find(storage.data_ptr()) for find in simulated_memories)), None)
            if storage.nbytes()
            else storage
        )
    if storage is None or not (tensor.is_cpu or tensor.is_cuda):
        raise InputError(f"'{name}' is on the device {tensor.device}; wavecast works on tensors in the CPU's memory")
    start, size, width = storage.data_ptr(), storage.nbytes(), tensor.element_size()
    dtype, shape = _typed(tensor.dtype, width, tuple(tensor.shape) if tensor.is_contiguous() else None)
    layout = None
    if shape is None or tensor.numel() * width != size:
        base = tensor if tensor._base is None else tensor._base
        whole = tuple((n, stride * base.element_size()) for n, stride in zip(base.shape, base.stride(), strict=True))
        layout = _layout(tuple(tensor.shape), tuple(stride * width for stride in tensor.stride()), width, whole, size)
    return View(tensor.data_ptr(), dtype, shape, start, start + size, storage, layout=layout)


def _layout(
    shape: tuple[int, ...], strides: tuple[int, ...], width: int, whole: tuple[tuple[int, int], ...], size: int
) -> Layout | None:
    """None for a view that covers its allocation in another order, as a transposed one does."""
    span = width
    for stride, extent in sorted(
        (abs(stride), n) for n, stride in zip(shape, strides, strict=True) if n != 1 and stride
    ):
        span = span * extent if stride == span else 0
    return None if span == size else Layout(shape, strides, width, whole)


def _numpy_view(array: np.ndarray[Any, Any], name: str) -> View:
    if array.dtype.hasobject or not array.dtype.isnative:
        raise InputError(f"'{name}' has dtype {array.dtype}, which a GPU cannot read; convert it with astype()")
    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    start = end = whole.ctypes.data
    if whole.size > 0:
        reaches = [(extent - 1) * stride for extent, stride in zip(whole.shape, whole.strides, strict=True)]
        start += sum(reach for reach in reaches if reach < 0)
        end += sum(reach for reach in reaches if reach > 0) + whole.itemsize
    dtype, shape = _typed(array.dtype, array.itemsize, array.shape if array.flags.c_contiguous else None)
    axes = tuple(zip(whole.shape, whole.strides, strict=True))
    layout = _layout(array.shape, array.strides, array.itemsize, axes, end - start)
    return View(array.ctypes.data, dtype, shape, start, end, whole, array.flags.writeable, layout)


def held_view(wrapper: Any, name: str) -> View | None:
    """Of the array that a wrapper holds and points into, as what `triton.reinterpret` returns does."""
    address = int(wrapper.data_ptr())
    dtype = dtype_name(getattr(wrapper, "dtype", None)) or "u8"
    for held in (getattr(wrapper, "base", None), *getattr(wrapper, "__dict__", {}).values()):
        inner = view_of(held, name) if held is not wrapper else None
        if inner is not None and inner.start <= address <= inner.end:
            shape = (
                inner.shape if inner.address == address and element_bytes(inner.dtype) == element_bytes(dtype) else None
            )
            # Any other wrapper may have strides of its own.
            is_retyped = held is getattr(wrapper, "base", None) and inner.address == address
            return inner._replace(
                address=address, dtype=dtype, shape=shape, layout=inner.layout if is_retyped else None
            )
    return None


def _wrapper_view(wrapper: Any, name: str) -> View:
    """Triton takes anything with `data_ptr`."""
    if view := held_view(wrapper, name):
        return view
    address, dtype = int(wrapper.data_ptr()), dtype_name(getattr(wrapper, "dtype", None)) or "u8"
    size = wrapper.ptr_range() if hasattr(wrapper, "ptr_range") else getattr(wrapper, "nbytes", None)
    if size is None:
        raise InputError(f"the size of '{name}' is unknown: a {type(wrapper).__name__} needs 'nbytes' or 'ptr_range()'")
    return View(address, dtype, None, address, address + size, wrapper)
