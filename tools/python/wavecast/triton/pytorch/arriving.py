"""Watches a pinned CPU tensor from the start of a non_blocking copy into it until the host has waited for that."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

import torch

from wavecast import _core
from wavecast.triton import activation
from wavecast.triton.callers import caller
from wavecast.triton.pytorch import insides
from wavecast.triton.pytorch.tensors import Tensor, tensors_in

_READ_NOTHING = {
    *("__get__", "__len__", "__hash__", "size", "stride", "dim", "numel", "nelement", "element_size", "storage_offset"),
    *("data_ptr", "untyped_storage", "is_pinned", "is_contiguous", "is_floating_point", "is_complex", "get_device"),
    # NumPy's array is often made early, to be read after the wait.
    *("numpy", "empty_like", "zeros_like", "ones_like", "new_empty", "new_zeros", "record_stream"),
}


class _Copy(NamedTuple):
    turn: _core.Turn
    first: int
    end: int
    place: tuple[str, int]


_copies: list[_Copy] = []
_watched: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def _bytes_of(tensor: Any) -> tuple[int, int]:
    """Of a view with gaps, only the first element is sure to be its own."""
    first = insides.address_of(tensor)
    return first, first + (tensor.nbytes if tensor.is_contiguous() else tensor.element_size())


class _Arriving(Tensor):  # type: ignore[misc]
    """The class of such a tensor for that while. Nothing else sees what torch does on the CPU."""

    @classmethod
    def __torch_function__(cls, function: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_compiling():
            return insides.without_subclasses(function, args, kwargs or {})
        return _call(function, args, kwargs or {})


@insides.unseen
def _call(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    result = insides.without_subclasses(function, args, kwargs)
    if getattr(function, "__name__", "") in _READ_NOTHING or not activation.is_active():
        return result
    with insides.plain_functions():
        given, made = [*tensors_in([*args, *kwargs.values()])], [*tensors_in([result])]
        own = [tensor for tensor in given if type(tensor) is _Arriving]
        storages = {tensor.untyped_storage().data_ptr() for tensor in own}
        is_write = function.__name__.endswith("_") and not function.__name__.endswith("__")
        views = [tensor for tensor in made if tensor.is_cpu and tensor.untyped_storage().data_ptr() in storages]
        if views and not is_write:
            _watch(views)
        # A copy to or from the GPU is its stream's work.
        elif not any(tensor.is_cuda for tensor in given + made):
            _report(function.__name__, own)
    return result


def _report(name: str, tensors: list[Any]) -> None:
    for first, end in map(_bytes_of, tensors):
        for copy in (copy for copy in _copies if copy.first < end and first < copy.end):
            message = (
                f"the host uses a pinned tensor in {name}, but has not waited for this non_blocking copy into it; "
                "synchronize its stream or an event first"
            )
            activation.current().add_findings(name, *caller(), [_core.Finding("race", message, *copy.place)])


def _watch(tensors: list[Any]) -> None:
    for tensor in (tensor for tensor in tensors if type(tensor) is Tensor):
        tensor.__class__ = _Arriving
        _watched[id(tensor)] = tensor


def _forget_arrived() -> None:
    order = activation.current().streams.order
    _copies[:] = [copy for copy in _copies if not order.is_over(copy.turn)]
    if not _copies:
        forget_all()


def forget_all() -> None:
    _copies.clear()
    for tensor in list(_watched.values()):
        tensor.__class__ = Tensor
    _watched.clear()


def _drop(copy: _Copy) -> None:
    _copies[:] = [other for other in _copies if other is not copy]


def note_copy(target: Any, turn: _core.Turn, place: tuple[str, int]) -> None:
    """The note goes with the tensor's memory, which may serve another tensor next."""
    with insides.plain_functions():
        _copies.append(copy := _Copy(turn, *_bytes_of(target), place))
        weakref.finalize(target.untyped_storage(), _drop, copy).atexit = False
        _watch([target, insides.base_of(target)])
    activation.current().streams.after_waits.add(_forget_arrived)
