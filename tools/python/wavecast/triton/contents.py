"""Remembers which bytes of an allocation hold no data yet, so that the checks can tell when one is read."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from wavecast._arrays import host_bytes

_ATTRIBUTE = "_wavecast_contents"
# A NaN in most float formats, and what the simulator takes unwritten bytes to be.
_UNWRITTEN_BYTE = 0xFF
# Larger tensors keep the zeros of fresh pages, which cost no memory while nothing touches them.
LARGEST_FILLED = 256 << 20


class Contents:
    """`flags` has a byte for each of the allocation's, which is 0 until a write of that is seen.

    NumPy, or a library's own code, writes unseen. That shows where the allocation no longer holds `filler`.
    """

    def __init__(self, storage: Any) -> None:
        self.flags = np.zeros(storage.nbytes(), np.uint8)
        self.filler = _UNWRITTEN_BYTE if storage.nbytes() <= LARGEST_FILLED else 0
        self.is_left_out = False  # a launch that would have written it was only predicted
        self._may_be_blank = self.filler == _UNWRITTEN_BYTE
        self._first_unwritten = 0
        if self._may_be_blank:
            ctypes.memset(storage.data_ptr(), _UNWRITTEN_BYTE, storage.nbytes())

    def is_blank(self, storage: Any) -> bool:
        if self._may_be_blank:
            self._may_be_blank = int(host_bytes(storage.data_ptr(), self.flags.size).min()) == _UNWRITTEN_BYTE
        return self._may_be_blank

    def after_write(self, storage: Any) -> None:
        """Call once the flags show it. An allocation that is full costs nothing from then on."""
        self._may_be_blank = False
        self._first_unwritten += int(self.flags[self._first_unwritten :].view(bool).argmin())
        if self.flags[self._first_unwritten] or self.is_left_out:
            mark_written(storage)


def mark_unwritten(storage: Any) -> None:
    if storage.nbytes() > 0:
        setattr(storage, _ATTRIBUTE, Contents(storage))


def mark_grown(old: Any, new: Any) -> None:
    """`new` starts with a copy of `old`, which is None if it had no bytes. The rest holds no data."""
    kept = host_bytes(new.data_ptr(), 0 if old is None else old.nbytes()).copy()
    known = None if old is None else contents_of(old)
    setattr(new, _ATTRIBUTE, grown := Contents(new))
    host_bytes(new.data_ptr(), kept.size)[:] = kept
    grown.flags[: kept.size] = 1 if known is None else known.flags
    if kept.size:
        grown.after_write(new)


def mark_written(storage: object) -> None:
    vars(storage).pop(_ATTRIBUTE, None)


def contents_of(storage: Any) -> Contents | None:
    """None if all of it holds data."""
    contents: Contents | None = getattr(storage, _ATTRIBUTE, None)
    return contents if contents is not None and contents.flags.size == storage.nbytes() else None


def contents_of_buffer(owners: Sequence[object]) -> Contents | None:
    contents = contents_of(owners[0])
    return contents if contents is not None and all(owner is owners[0] for owner in owners) else None
