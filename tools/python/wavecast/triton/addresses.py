"""Finds the tensors that a kernel reaches through integers, as with a table of `data_ptr()` values."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from wavecast._arrays import View, host_bytes, view_of
from wavecast._bound import Pointer, Scalar
from wavecast.triton import blocks
from wavecast.triton.blocks import Block

Words = np.ndarray[Any, np.dtype[np.uint64]]

# Where a process's heap can lie.
_LOWEST, _HIGHEST = 1 << 16, 1 << 47
_MOST_VIEWS = 64


def note_address(view: View) -> None:
    """The program has asked for the address of a "cuda" tensor."""
    if isinstance(view.owner, Block) and len(view.owner.views) <= _MOST_VIEWS:
        view.owner.views.add(view._replace(owner=None))


def pinned(view: View) -> View:
    """At the address that the program knows it by."""
    return view._replace(device_start=view.start)


def converts_addresses(ttgir: str) -> bool:
    return any(sign in ttgir for sign in ("tt.int_to_ptr", "tt.ptr_to_int", "!tt.ptr<!tt.ptr"))


def _live_views() -> list[View]:
    torch = sys.modules.get("torch")
    kinds = () if torch is None else torch.Tensor
    views: dict[int, View] = {}
    for item in gc.get_objects():
        if issubclass(type(item), kinds):
            try:
                view = view_of(item, "") if item.is_cpu else None
            except (ValueError, RuntimeError):
                continue  # sparse, or on another device
            if view is not None and view.start not in views:
                views[view.start] = view._replace(layout=None, device_start=view.start)
    return list(views.values())


def _views_at(block: Block, addresses: set[int]) -> list[View]:
    """The views that have these addresses, or else all of the allocation."""
    views = sorted((view for view in block.views if view.address in addresses), key=str)
    if len(block.views) > _MOST_VIEWS or not views or addresses != {view.address for view in views}:
        dtype = min((view.dtype for view in block.views), default="u8")
        views = [View(block.start, dtype, None, block.start, block.start + block.size, None)]
    return [view._replace(owner=block, device_start=block.start) for view in views]


def _on_gpu(addresses: list[int]) -> list[View]:
    """Of a freed tensor, only the address is left."""
    by_block: dict[Block, set[int]] = {}
    freed = set()
    for address in addresses:
        if block := blocks.block_at(address):
            by_block.setdefault(block, set()).add(address)
        elif not blocks.block_at(start := address - address % blocks.SLOT):
            freed.add(start)
    live = [view for block, own in by_block.items() for view in _views_at(block, own)]
    return live + [View(start, "u8", None, start, start, None, device_start=start) for start in sorted(freed)]


def pointer_to(name: str, address: int) -> Pointer | Scalar:
    """For a pointer that is passed as an integer."""
    if block := blocks.block_at(address):
        return Pointer(name, _views_at(block, set())[0]._replace(address=address))
    if address in blocks.addresses_given() and (freed := _on_gpu([address])):
        return Pointer(name, freed[0]._replace(address=address))
    for view in _live_views() if address else []:
        if view.start <= address < view.end:
            return Pointer(name, view._replace(address=address))
    return Scalar(name, "u64", address)


def reachable_from(arguments: Sequence[Scalar | Pointer]) -> list[View]:
    """The tensors whose addresses are in the arguments, in their 64-bit integer tensors, and so on."""
    given = [argument.view for argument in arguments if isinstance(argument, Pointer)]
    scalars = [argument.bits for argument in arguments if isinstance(argument, Scalar)]
    words = np.concatenate([np.array(scalars, np.uint64), *map(_words_of, given)])
    given_whole = {(view.start, view.device_start) for view in given if view.layout is None}
    found: list[View] = []
    on_host: list[View] | None = None
    while (words := words[(words >= _LOWEST) & (words < _HIGHEST)]).size:
        ours = blocks.addresses_given()
        is_ours = (words >= ours.start) & (words < ours.stop)
        hits = _on_gpu(np.unique(words[is_ours]).tolist())
        if (others := words[~is_ours]).size:
            # Looking through all objects is slow, and seldom needed.
            on_host = _live_views() + _views_of(blocks.among_host_memory()) if on_host is None else on_host
            hits += [view for view in on_host if ((others >= view.start) & (others < view.end)).any()]
        known = {(view.address, view.start, view.layout) for view in found}
        hits = [view for view in hits if (view.address, view.start, view.layout) not in known]
        hits = [view for view in hits if (view.start, view.device_start) not in given_whole]
        found += hits
        words = np.concatenate([np.empty(0, np.uint64), *map(_words_of, hits)])
    return found


def all_but(views: Sequence[View]) -> list[View]:
    """The other tensors whose addresses the program has asked for, which a kernel may have worked out."""
    known = {view.device_start for view in views}
    return _views_of([block for block in blocks.live() if block.views and block.start not in known])


def _views_of(chosen: list[Block]) -> list[View]:
    return [view for block in chosen for view in _views_at(block, set())]


def _words_of(view: View) -> Words:
    if view.dtype not in ("i64", "u64") or view.start == 0:
        return np.empty(0, np.uint64)
    return host_bytes(view.start, (view.end - view.start) // 8 * 8).view(np.uint64)
