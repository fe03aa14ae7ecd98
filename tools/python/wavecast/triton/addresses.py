"""Finds the tensors that a kernel reaches through integers, as with a table of `data_ptr()` values."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from wavecast._arrays import View, host_bytes, view_of
from wavecast._bound import Pointer, Scalar

# Where a process's heap can lie.
_LOWEST, _HIGHEST = 1 << 16, 1 << 47


def converts_addresses(ttgir: str) -> bool:
    return any(sign in ttgir for sign in ("tt.int_to_ptr", "tt.ptr_to_int", "!tt.ptr<!tt.ptr"))


def live_views() -> list[View]:
    torch = sys.modules.get("torch")
    kinds = () if torch is None else torch.Tensor
    views: dict[int, View] = {}
    for item in gc.get_objects():
        if issubclass(type(item), kinds):
            try:
                view = view_of(item, "")
            except (ValueError, RuntimeError):
                continue  # sparse, or on another device
            if view is not None and view.start not in views:
                views[view.start] = view
    return list(views.values())


def pointer_to(name: str, address: int) -> Pointer | Scalar:
    """For a pointer that is passed as an integer."""
    for view in live_views() if address else []:
        if view.start <= address < view.end:
            return Pointer(name, View(address, view.dtype, view.shape, view.start, view.end, view.owner))
    return Scalar(name, "u64", address)


def reachable_from(arguments: Sequence[Scalar | Pointer]) -> list[Pointer]:
    """The live tensors whose addresses are in the arguments, in their 64-bit integer tensors, and so on."""
    known = [argument.view for argument in arguments if isinstance(argument, Pointer)]
    scalars = [argument.bits for argument in arguments if isinstance(argument, Scalar)]
    words = np.concatenate([np.array(scalars, np.uint64), *map(_words_of, known)])
    words = words[(words >= _LOWEST) & (words < _HIGHEST)]
    for view in known:
        words = words[(words < view.start) | (words > view.end)]
    found: list[Pointer] = []
    # Looking through all objects is slow, and seldom needed.
    others = live_views() if words.size else []
    while hits := [view for view in others if ((words >= view.start) & (words < view.end)).any()]:
        found += [Pointer(f"tensor{len(found) + index}", view) for index, view in enumerate(hits)]
        others = [view for view in others if all(view is not hit for hit in hits)]
        words = np.concatenate([_words_of(view) for view in hits])
    return found


def _words_of(view: View) -> np.ndarray[Any, np.dtype[np.uint64]]:
    if view.dtype not in ("i64", "u64") or view.start == 0:
        return np.empty(0, np.uint64)
    return host_bytes(view.start, (view.end - view.start) // 8 * 8).view(np.uint64)
