"""The memory behind a "cuda" tensor, as the CPU's operators and NumPy take it."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from wavecast._arrays import view_of
from wavecast.errors import InputError
from wavecast.triton import activation, addresses, blocks, contents, deferred
from wavecast.triton.blocks import Block
from wavecast.triton.pytorch import insides

Tensor = torch.Tensor


def may_hold_tensors(value: object) -> bool:
    """In an operator's arguments, a list that starts with a number has only numbers."""
    return isinstance(value, tuple) or (
        isinstance(value, list) and bool(value) and not isinstance(value[0], (float, int))
    )


def tensors_in(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif may_hold_tensors(value):
            yield from tensors_in(value)


def covers(tensor: Any, size: int) -> bool:
    """Whether it has each byte of an allocation of that size."""
    span = tensor.element_size()
    if tensor.numel() * span != size:
        return False
    for stride, extent in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        span = span * extent if extent == 1 or stride * tensor.element_size() == span else 0
    return bool(span == size)


def on_host(tensor: Any, is_overwritten: bool = False) -> tuple[Any, Block | None]:
    """A CPU tensor of the same memory, and its block unless it has no elements. Call it inside `insides.OnHost`."""
    address, dtype, width = insides.address_of(tensor), tensor.dtype, tensor.element_size()
    if address == 0 and tensor.numel() == 0:
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=dtype), None
    block = blocks.block_at(address, is_overwritten and covers(tensor, tensor.untyped_storage().nbytes()))
    if block is None:
        raise InputError("a tensor is not in the simulated GPU's memory: its storage is freed, or on a real GPU")
    if (whole := block.on_host.get(dtype)) is None:
        whole = block.on_host[dtype] = torch.frombuffer(block.memory, dtype=dtype, count=block.size // width)
    host = whole.as_strided(tensor.shape, tensor.stride(), (address - block.start) // width)
    return insides.with_lazy_bits(host, tensor) if tensor.is_conj() or tensor.is_neg() else host, block


def _is_simulated(tensor: Any) -> bool:
    return type(tensor) in (Tensor, torch.nn.Parameter) and tensor.is_cuda and tensor.layout == torch.strided


def _shared_with_host(tensor: Any) -> Any:
    with insides.OnHost():
        host, block = on_host(tensor)
    if block is not None:
        deferred.run_before([block], [block])
        block.is_shared = True
        # The host may fill integers unseen, and with any value.
        if not tensor.is_floating_point():
            contents.mark_written(block)
    return host


def move_all_to_host() -> None:
    """The program's tensors outlive the simulated GPU as CPU tensors."""
    if not blocks.live():
        return
    with insides.plain_functions():
        found = [item for item in gc.get_objects() if type(item) in (Tensor, torch.nn.Parameter)]
        # A backward pass that is still to come needs its leaves where they were.
        if not activation.has_real_gpu() and any(tensor.is_cuda and tensor.grad_fn for tensor in found):
            kept = {
                id(own) for tensor in found if tensor.requires_grad for own in (tensor, tensor.is_leaf and tensor.grad)
            }
            found = [tensor for tensor in found if id(tensor) not in kept]
        found += [tensor.grad for tensor in found if tensor.is_leaf and tensor.grad is not None]
        for tensor in found:
            if _is_simulated(tensor) and (tensor.numel() == 0 or _block_of(tensor)):
                tensor.data = _shared_with_host(tensor)


def _block_of(tensor: Any) -> Block | None:
    try:
        return blocks.block_at(insides.address_of(tensor))
    except RuntimeError:  # a wrapper that one of torch's transforms has left behind
        return None


def _making_empty(make: Callable[..., Any]) -> Callable[..., Any]:
    """The GPU's allocator tells what is uninitialized there. On the CPU, the host may fill integers unseen."""

    @functools.wraps(make)
    def call(*args: Any, **kwargs: Any) -> Any:
        tensor = make(*args, **kwargs)
        if not torch.compiler.is_compiling() and type(tensor) is Tensor and "out" not in kwargs:
            _follow_on_cpu(tensor)
        return tensor

    return call


@insides.unseen
def _follow_on_cpu(tensor: Any) -> None:
    is_ours = sys._getframe(2).f_globals.get("__name__", "").startswith(("wavecast.", "torch."))
    if is_ours or not blocks.follows_contents or not tensor.is_cpu or tensor.layout != torch.strided:
        return
    if tensor.is_floating_point() and tensor.element_size() > 1 and 0 < tensor.nbytes <= contents.LARGEST_FILLED:
        contents.mark_unwritten(tensor.untyped_storage())


def note_writes_on_cpu(tensor: Any) -> None:
    """Only a change shows such a write, but torch spells a 16-bit NaN just as we do what is unwritten."""
    storage = tensor.untyped_storage()
    known = contents.contents_of(storage)
    if known and (known.is_left_out or tensor.element_size() == 2) and insides.version_of(tensor) != 0:
        contents.mark_written(storage)


def install(patches: activation.Patches) -> None:
    plain_numpy, plain_resize = Tensor.numpy, torch.UntypedStorage.resize_
    plain_new = torch.UntypedStorage.__new__

    def data_ptr(tensor: Any) -> int:
        package = sys._getframe(1).f_globals.get("__name__", "triton").partition(".")[0]
        if package not in ("torch", "triton", "wavecast") and _is_simulated(tensor) and (view := view_of(tensor, "")):
            addresses.note_address(view)
        return int(insides.address_of(tensor))

    def numpy(tensor: Any, *, force: bool = False) -> Any:
        is_shared = _is_simulated(tensor) and not force and not (tensor.requires_grad and torch.is_grad_enabled())
        return plain_numpy(_shared_with_host(tensor) if is_shared else tensor, force=force)

    def make_storage(kind: type, *args: Any, device: Any = None, **kwargs: Any) -> Any:
        if device is None or torch.device(device).type != "cuda":
            return plain_new(kind, *args, **kwargs, **({} if device is None else {"device": device}))
        if args and not isinstance(args[0], int):
            return torch.tensor(args[0], dtype=torch.uint8, device=device).untyped_storage()
        return torch.empty(args or 0, dtype=torch.uint8, device=device).untyped_storage()

    def resize(storage: Any, size: int) -> Any:
        if storage.device.type != "cuda":
            return plain_resize(storage, size)
        old, new = (torch.empty(n, dtype=torch.uint8, device=storage.device) for n in (0, size))
        kept = min(size, old.set_(storage).numel())
        new[:kept] = old[:kept]
        insides.swap_memory(storage, new.untyped_storage())
        return storage

    patches.set(Tensor, "data_ptr", data_ptr)
    patches.set(Tensor, "numpy", numpy)
    patches.set(torch.UntypedStorage, "__new__", staticmethod(make_storage))
    patches.set(torch.UntypedStorage, "resize_", resize)
    for name in ("empty", "empty_like", "empty_strided"):
        insides.replace_function(patches, name, _making_empty(getattr(torch, name)))
    patches.set(Tensor, "new_empty", _making_empty(Tensor.new_empty))
