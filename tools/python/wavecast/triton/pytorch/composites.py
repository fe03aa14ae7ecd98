"""Operators that torch leaves to a real GPU's libraries, built from others so that autograd and Dynamo can follow."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch

from wavecast.triton.pytorch import insides


@insides.unseen
def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **named: Any,
) -> Any:
    """torch would ask a real GPU which of its kernels to take."""
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.where(attn_mask, query.new_zeros(()), -math.inf)
    inputs = (query, key, value)
    is_fused = (
        dropout_p == 0
        and all(tensor.dim() == 4 and tensor.stride(-1) == 1 and tensor.numel() > 0 for tensor in inputs)
        and query.dtype == key.dtype == value.dtype
        and key.shape == value.shape
        and (query.size(0), query.size(3)) == (key.size(0), key.size(3))
        and (query.size(1) == key.size(1) or (named.get("enable_gqa") and query.size(1) % key.size(1) == 0))
        and (attn_mask is None or (attn_mask.dim() in (2, 4) and not attn_mask.requires_grad and not is_causal))
    )
    if not is_fused:
        return insides.attention_in_steps(*inputs, attn_mask, dropout_p, is_causal, **named)
    return insides.attention_in_one_operator(*inputs, 0.0, is_causal, attn_mask=attn_mask, scale=named.get("scale"))


def _biased(gates: Any, bias: Any) -> Any:
    return gates if bias is None else gates + bias


@insides.unseen
def _lstm_cell(from_input: Any, from_hidden: Any, cell: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    """The last result of this and the next is a workspace, which only torch's own backward kernel would read."""
    taken, kept, new, shown = (_biased(from_input, input_bias) + _biased(from_hidden, hidden_bias)).chunk(4, 1)
    cell = kept.sigmoid() * cell + taken.sigmoid() * new.tanh()
    return shown.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


@insides.unseen
def _gru_cell(from_input: Any, from_hidden: Any, hidden: Any, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    x, h = _biased(from_input, input_bias).chunk(3, 1), _biased(from_hidden, hidden_bias).chunk(3, 1)
    new = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh()
    return new + (x[1] + h[1]).sigmoid() * (hidden - new), hidden.new_empty(0)


KERNELS: dict[str, Callable[..., Any]] = {
    "aten::scaled_dot_product_attention": _attention,
    "aten::_thnn_fused_lstm_cell": _lstm_cell,
    "aten::_thnn_fused_gru_cell": _gru_cell,
}
