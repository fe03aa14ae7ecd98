"""torch's own operators as work of a stream, and what is remembered of them. Their times are estimates."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from wavecast import _core
from wavecast.results import Report
from wavecast.triton.blocks import Block
from wavecast.triton.records import LaunchRecord

Offsets = np.ndarray[Any, np.dtype[np.int64]]
# dtype, offset, shape, strides and an element's bytes
Layout = tuple[str, int, tuple[int, ...], tuple[int, ...], int]


class Picked(NamedTuple):
    """The elements that an index or a mask picks."""

    key: Hashable  # equal for equal picks
    offsets: Callable[[], Offsets]  # in order, from the block's start


class Touched(NamedTuple):
    name: str
    block: Block
    layout: Layout
    is_written: bool
    picked: Picked | None


class OperatorCall(NamedTuple):
    name: str
    file: str
    line: int
    cost: _core.Cost
    touched: list[Touched]

    def uses(self) -> dict[Block, tuple[bool, Hashable]]:
        uses: dict[Block, tuple[bool, Hashable]] = {}
        for _, block, layout, is_written, picked in self.touched:
            was_written, key = uses.get(block, (False, None))
            uses[block] = (was_written or is_written, (key, layout, is_written, picked and picked.key))
        return uses

    def footprint(self) -> Footprint:
        arrays = [(own.name, own.block.start, own.block.size, *own[2:]) for own in self.touched]
        return Footprint(self.name, self.file, self.line, arrays)


class Footprint(NamedTuple):
    """It keeps no block alive."""

    name: str
    file: str
    line: int
    arrays: list[tuple[str, int, int, Layout, bool, Picked | None]]

    def accesses(self) -> _core.Accesses:
        touched: list[_core._Touched] = []
        for name, start, size, (dtype, offset, shape, strides, width), is_written, picked in self.arrays:
            parts = [(offset, shape, strides)] if picked is None else _runs(picked.offsets())
            touched += [
                (name, start, size, dtype, first * width, extents, [step * width for step in steps], width, is_written)
                for first, extents, steps in parts
            ]
        return _core.Accesses.of_arrays(self.name, self.file, self.line, touched)


def _runs(offsets: Offsets) -> list[tuple[int, tuple[int, ...], tuple[int, ...]]]:
    runs = np.split(offsets, np.flatnonzero(np.diff(offsets) != 1) + 1)
    return [(int(run[0]), (run.size,), (1,)) for run in runs if run.size]


def record_of_findings(name: str, file: str, line: int, findings: list[_core.Finding]) -> LaunchRecord:
    """For those that belong to no launch."""
    document = {
        "kernel": name,
        "finished": True,
        "warnings": [],
        "findings": [json.loads(one.json()) for one in findings],
    }
    return LaunchRecord(Report(document), file, line, "operator", True, {}, checked="all")
