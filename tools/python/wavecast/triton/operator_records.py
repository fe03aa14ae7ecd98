"""torch's own operators as work of a stream, and what is remembered of them. Their times are estimates."""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import NamedTuple

from wavecast import _core
from wavecast.results import Report
from wavecast.triton.blocks import Block
from wavecast.triton.records import LaunchRecord


class Touched(NamedTuple):
    name: str
    block: Block
    layout: tuple[str, int, tuple[int, ...], tuple[int, ...], int]  # dtype, offset, shape, strides and element's bytes
    is_written: bool
    is_partial: bool  # an index or a mask picks the elements


class OperatorCall(NamedTuple):
    name: str
    file: str
    line: int
    cost: _core.Cost
    touched: list[Touched]

    def uses(self) -> dict[Block, tuple[bool, Hashable]]:
        uses: dict[Block, tuple[bool, Hashable]] = {}
        for _, block, layout, is_written, is_partial in self.touched:
            was_written, key = uses.get(block, (False, None))
            uses[block] = (was_written or is_written, (key, layout, is_written, is_partial))
        return uses

    def footprint(self) -> Footprint:
        arrays = [(own.name, own.block.start, own.block.size, *own[2:]) for own in self.touched]
        return Footprint(self.name, self.file, self.line, arrays)


class Footprint(NamedTuple):
    """It keeps no block alive."""

    name: str
    file: str
    line: int
    arrays: list[tuple[str, int, int, tuple[str, int, tuple[int, ...], tuple[int, ...], int], bool, bool]]

    def accesses(self) -> list[_core.Accesses]:
        """As `stream_races.Work` has them."""
        ends = (0, 1) if any(array[-1] for array in self.arrays) else (0,)
        return [_core.Accesses.of_arrays(self.name, self.file, self.line, self._at(end)) for end in ends]

    def _at(self, end: int) -> list[_core._Touched]:
        touched: list[_core._Touched] = []
        for name, start, size, (dtype, offset, shape, strides, width), is_written, is_partial in self.arrays:
            last = sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
            first, extents = (offset + end * last, ()) if is_partial else (offset, shape)
            steps = [stride * width for stride in strides[: len(extents)]]
            touched.append((name, start, size, dtype, first * width, extents, steps, width, is_written))
        return touched


def record_of_findings(name: str, file: str, line: int, findings: list[_core.Finding]) -> LaunchRecord:
    """For those that belong to no launch."""
    document = {
        "kernel": name,
        "finished": True,
        "warnings": [],
        "findings": [json.loads(one.json()) for one in findings],
    }
    return LaunchRecord(Report(document), file, line, "operator", True, {}, checked="all")
