"""A launch whose arguments have been turned into buffers and bits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wavecast import _core
from wavecast._arrays import View, element_bytes, host_bytes
from wavecast.errors import InputError

Dim3 = tuple[int, int, int]


class Scalar(NamedTuple):
    name: str
    dtype: str
    bits: int


class Pointer(NamedTuple):
    name: str
    view: View
    high_bits: int = 0  # a descriptor keeps flags above the address


class Buffer(NamedTuple):
    """The order is that which `_core` reads."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    address: int = 0  # on the host; 0 for a buffer that has only a shape
    writable: bool = True
    unwritten: bool = False
    pinned: bool = False  # the kernel sees it at its host address

    def contents(self) -> memoryview:
        return host_bytes(self.address, math.prod(self.shape) * element_bytes(self.dtype)).data


class Argument(NamedTuple):
    name: str
    dtype: str
    buffer: int  # an index, or -1
    bits: int  # a scalar, or what is added to the buffer's address


def dim3(sizes: int | Sequence[int], what: str) -> Dim3:
    given = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    if not 1 <= len(given) <= 3 or not all(hasattr(size, "__index__") and 0 < size < 2**32 for size in given):
        raise InputError(f"{what} takes one to three whole numbers from 1 to {2**32 - 1}, not {sizes!r}")
    x, y, z = (*map(int, given), 1, 1)[:3]
    return x, y, z


@dataclass
class BoundLaunch:
    arch: _core.Arch
    kernel: _core.Kernel
    grid: Dim3
    block: Dim3
    cluster: Dim3
    dynamic_lds: int
    buffers: list[Buffer] = field(default_factory=list)
    owners: list[list[object]] = field(default_factory=list)  # of each buffer's memory
    arguments: list[Argument] = field(default_factory=list)

    def bind(self, arguments: Sequence[Scalar | Pointer | Buffer], reachable: Sequence[Pointer] = ()) -> None:
        """`reachable` are arrays that the kernel gets no pointer to, but may find the address of."""
        pointers = [argument for argument in (*arguments, *reachable) if isinstance(argument, Pointer)]
        buffer_of = self._add_allocations([pointer for pointer in pointers if pointer.view.start != 0])
        for argument in arguments:
            if isinstance(argument, Scalar):
                self.arguments.append(Argument(argument.name, argument.dtype, -1, argument.bits))
            elif isinstance(argument, Buffer):
                self.arguments.append(Argument(argument.name, "u64", len(self.buffers), 0))
                self.buffers.append(argument)
                self.owners.append([])
            elif argument.view.start == 0 or argument.view.address == 0:
                self.arguments.append(Argument(argument.name, "u64", -1, argument.high_bits))
            else:
                index = buffer_of[argument.view.start]
                offset = argument.view.address - self.buffers[index].address
                self.arguments.append(Argument(argument.name, "u64", index, offset + argument.high_bits))

    def _add_allocations(self, pointers: Sequence[Pointer]) -> dict[int, int]:
        """Arrays that share memory share a buffer, or races between them would go unseen. Returns indexes by start."""
        groups: list[list[tuple[int, Pointer]]] = []
        end = 0
        for position, pointer in sorted(enumerate(pointers), key=lambda entry: entry[1].view.start):
            if not groups or (pointer.view.start >= end and pointer.view.start != groups[-1][-1][1].view.start):
                groups.append([])
            groups[-1].append((position, pointer))
            end = max(end, pointer.view.end)
        buffer_of: dict[int, int] = {}
        for group in sorted(sorted(group) for group in groups):
            members = [pointer for _, pointer in group]
            buffer_of |= {pointer.view.start: len(self.buffers) for pointer in members}
            self.buffers.append(_buffer_over(members))
            self.owners.append([pointer.view.owner for pointer in members])
        return buffer_of

    def job(self) -> _core.Job:
        arguments = [(name, buffer, bits, element_bytes(dtype)) for name, dtype, buffer, bits in self.arguments]
        sizes = (self.grid, self.block, self.cluster)
        return _core.Job.make(self.arch, self.kernel, sizes, self.dynamic_lds, self.buffers, arguments)


def _buffer_over(pointers: Sequence[Pointer]) -> Buffer:
    views = [pointer.view for pointer in pointers]
    start, end = min(view.start for view in views), max(view.end for view in views)
    writable = any(view.writable for view in views)
    for name, view, _ in pointers:
        if view.shape is not None and view.address == start and view.bytes == end - start:
            return Buffer(name, view.dtype, view.shape, start, writable)
    dtype = views[0].dtype if (end - start) % element_bytes(views[0].dtype) == 0 else "u8"
    return Buffer(f"{pointers[0].name}.storage", dtype, ((end - start) // element_bytes(dtype),), start, writable)
