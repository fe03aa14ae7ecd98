"""Which elements an operator touches when an index or a mask picks them."""

from __future__ import annotations

import functools
import zlib
from typing import Any

import torch

from wavecast.triton.operator_records import Offsets, Picked
from wavecast.triton.pytorch import insides, writes
from wavecast.triton.pytorch.host_kernels import mapped
from wavecast.triton.pytorch.tensors import tensors_in


def _rows(table: Any, indices: Any, *_: object, **__: object) -> Any:
    return table.index_select(0, indices)


# These read part of their first tensor. Each takes the operator's own arguments.
READING = {
    "index": torch.ops.aten.index.Tensor,
    "index_select": torch.index_select,
    "gather": torch.gather,
    "take": torch.take,
    "masked_select": torch.masked_select,
    **dict.fromkeys(("_embedding_bag", "_embedding_bag_forward_only"), _rows),
}


def _offsets(name: str, shape: Any, strides: Any, start: int, args: Any, kwargs: Any) -> Offsets:
    with insides.OnHost():
        offsets = torch.tensor(start)
        for extent, stride in zip(shape, strides, strict=True):
            offsets = offsets[..., None] + torch.arange(extent) * stride
        if name in READING:
            picked = READING[name](offsets, *args, **kwargs)
        else:
            writes.PARTIAL[name](flags := torch.zeros(shape, dtype=torch.int8), *args, **kwargs)
            picked = offsets[flags != 0]
        result: Offsets = picked.unique().numpy()
        return result


def picked_by(name: str, args: Any, kwargs: dict[str, Any]) -> Picked:
    """It keeps a copy of the indices and masks, to be gone through only if another stream's work comes near."""

    def kept(tensor: Any) -> Any:
        return (
            None
            if tensor.is_floating_point() or tensor.is_complex()
            else tensor.clone(memory_format=torch.contiguous_format)
        )

    tensor, rest = args[0], mapped(args[1:], kept)
    named = {key: value for key, value in kwargs.items() if not isinstance(value, torch.Tensor)}
    key = (
        name,
        *(arg for arg in rest if isinstance(arg, int)),
        *((own.shape, zlib.crc32(own.numpy())) for own in tensors_in(rest)),
    )
    return Picked(
        key, functools.partial(_offsets, name, tensor.shape, tensor.stride(), tensor.storage_offset(), rest, named)
    )
