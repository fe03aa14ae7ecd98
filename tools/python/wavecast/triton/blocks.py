"""The allocations of "cuda" tensors. Python learns of each when an operator or a launch first uses it."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from wavecast._arrays import View
from wavecast.triton import contents
from wavecast.triton.pytorch import native

SLOT = 64 << 20  # an allocation starts at a multiple of this


@dataclass(eq=False)
class Block:
    start: int
    size: int
    device: int
    stream: int  # which was current when it was allocated
    serial: int
    memory: Any  # a ctypes array. The block is unmapped once torch has freed it and this is gone
    freed_after: int | None = None  # the serial of the latest block when torch freed this one
    is_shared: bool = False  # with NumPy
    is_in_graph: bool = False
    views: set[View] = field(default_factory=set)  # whose addresses the program has asked for
    recorded_streams: set[int] = field(default_factory=set)  # by `record_stream`
    on_host: dict[object, Any] = field(default_factory=dict)  # all of it as a CPU tensor, by dtype

    def data_ptr(self) -> int:
        return self.start

    def nbytes(self) -> int:
        return self.size


_live: dict[int, Block] = {}
on_free: list[Callable[[Block], None]] = []
follows_contents = True


def collect_freed() -> None:
    serial = ctypes.c_uint64()
    while _live and (start := native.loaded().next_freed(serial)):
        block = _live.pop(start)
        block.freed_after = serial.value
        for listener in on_free:
            listener(block)


def block_at(address: int, is_overwritten: bool = False) -> Block | None:
    """With `is_overwritten`, a new one is not first marked as uninitialized."""
    if not native.is_loaded():
        return None
    collect_freed()
    if block := _live.get(address):
        return block
    library, found = native.loaded(), native.Block()
    if not library.hold(address, found):
        return None
    if found.start not in _live:
        memory = (ctypes.c_char * found.size).from_address(found.start)
        weakref.finalize(memory, library.release, found.start).atexit = False
        _live[found.start] = Block(found.start, found.size, found.device, found.stream, found.serial, memory)
        if found.is_blank and follows_contents and not is_overwritten:
            contents.mark_unwritten(_live[found.start])
    return _live[found.start]


def is_readable(owner: object) -> bool:
    """Whether the program, or a graph of its, can still read the memory."""
    return not isinstance(owner, Block) or owner.freed_after is None or owner.is_in_graph


def live() -> list[Block]:
    collect_freed()
    return list(_live.values())


def addresses_given() -> range:
    return range(native.loaded().first_address(), native.loaded().high_water()) if native.is_loaded() else range(0)


def among_host_memory() -> list[Block]:
    """Those made once the host had no more mappings to give."""
    given = addresses_given()
    return [block for block in live() if block.start not in given]
