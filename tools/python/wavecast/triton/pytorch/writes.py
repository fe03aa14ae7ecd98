"""Follows which bytes torch's own operators write."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from wavecast.triton import contents
from wavecast.triton.blocks import Block
from wavecast.triton.pytorch.tensors import covers

_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _by_index(flags: Any, dim: int, index: Any, *_: object, **__: object) -> None:
    flags.index_fill_(dim, index.long(), -1)


def _by_indices(flags: Any, indices: Any, *_: object, **__: object) -> None:
    torch.ops.aten.index_put_(flags, indices, flags.new_full((), -1))


def _scattered(flags: Any, dim: int, index: Any, *_: object, **__: object) -> None:
    flags.scatter_(dim, index, -1)


def _masked(flags: Any, mask: Any, *_: object, **__: object) -> None:
    flags.masked_fill_(mask, -1)


def _above(flags: Any, diagonal: int = 0) -> None:
    flags.bitwise_or_(torch.full_like(flags, -1).triu_(diagonal + 1))


def _below(flags: Any, diagonal: int = 0) -> None:
    flags.bitwise_or_(torch.full_like(flags, -1).tril_(diagonal - 1))


# These write part of their tensor. Each takes the operator's own arguments, with the tensor's flags in its place.
PARTIAL: dict[str, Callable[..., object]] = {
    "_index_put_impl_": _by_indices,
    "put_": lambda flags, index, *_, **__: flags.put_(index, flags.new_full(index.shape, -1)),
    "tril_": _above,
    "triu_": _below,
    **dict.fromkeys(("index_copy_", "index_fill_", "index_add_", "index_reduce_"), _by_index),
    **dict.fromkeys(("scatter_", "scatter_add_", "scatter_reduce_"), _scattered),
    **dict.fromkeys(("masked_fill_", "masked_scatter_"), _masked),
}


def note_write(tensor: Any, block: Block, replay: Callable[[Any], object] | None = None) -> None:
    """`tensor` is on the host."""
    if (known := contents.contents_of(block)) is None:
        return
    width = tensor.element_size()
    if width not in _INTEGERS or (replay is None and covers(tensor, block.size)):
        contents.mark_written(block)
        return
    flags = torch.from_numpy(known.flags[: known.flags.size // width * width]).view(_INTEGERS[width])
    flags = flags.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    if replay is None:
        flags.fill_(-1)
    else:
        replay(flags)
    known.after_write(block)


def copies_nothing(target: Any, source: Any, source_owner: object) -> bool:
    """Whether all of a copy's source is uninitialized, so that its target is too."""
    known = contents.contents_of(source_owner) if source_owner is not None else None
    # Integers may have been set to -1 unseen, and then their value must stay.
    is_kept = source.is_floating_point() or source.dtype == target.dtype
    return known is not None and not known.is_left_out and is_kept and known.is_blank(source_owner)
