"""Finds races between work that no stream, event or wait of the host orders."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from wavecast import _core
from wavecast.triton.blocks import Block
from wavecast.triton.streams import Stream, Streams

_GRANULE = 512  # of torch's caching allocator


@dataclass(eq=False)
class Work:
    """Its ranges are worked out only once it meets another stream's, which most work never does."""

    name: str
    file: str
    line: int
    turn: _core.Turn
    find_accesses: Callable[[], _core.Accesses]
    serial: int = field(default_factory=itertools.count().__next__)

    @cached_property
    def accesses(self) -> _core.Accesses:
        return self.find_accesses()


# Of one stream's work on one block, in order. Of work that touches the same bytes in the same way, the latest is kept.
_History = dict[Hashable, tuple[Work, bool]]


class StreamRaces:
    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._histories: weakref.WeakKeyDictionary[Block, dict[Stream, _History]] = weakref.WeakKeyDictionary()
        # By device, stream and size: when a block was freed, and what other streams were still doing with it.
        self._reusable: dict[tuple[int, int, int], tuple[int, list[Work]]] = {}

    def add(self, stream: Stream, work: Work, uses: Mapping[Block, tuple[bool, Hashable]]) -> list[_core.Finding]:
        """`uses` says of each block whether it is written, and is equal for equal accesses to it."""
        order, findings = self._streams.order, []
        rivals: dict[Stream, dict[Work, None]] = {}
        for block, (writes, key) in uses.items():
            if (histories := self._histories.get(block)) is None:
                histories = self._histories[block] = {}
                findings += self._check_reuse(block, work) if self._reusable and writes else []
            for other, history in histories.items():
                for earlier, wrote in reversed(history.values()):
                    if work.turn.follows(earlier.turn):
                        break
                    if writes or wrote:
                        rivals.setdefault(other, {})[earlier] = None
            own = histories.setdefault(stream, {})
            own.pop(key, None)
            while own and order.is_over(own[first := next(iter(own))][0].turn):
                del own[first]
            own[key] = (work, writes)
        for earlier_works in rivals.values():
            findings += self._meet(stream, work, list(earlier_works))
        return findings

    def _meet(self, stream: Stream, work: Work, rivals: list[Work]) -> list[_core.Finding]:
        """A wait for the latest that races would mend those before it too."""
        for latest in sorted(rivals, key=lambda rival: -rival.serial):
            has_handed_off, races = work.accesses.meet(latest.accesses)
            if has_handed_off:
                self._streams.order.wait_for_turn(stream.queue, latest.turn)
            if has_handed_off or races:
                return races
        return []

    def note_free(self, block: Block) -> None:
        """torch gives the memory to the next tensor of its size and stream, whatever other streams still do with it."""
        histories = self._histories.get(block, {})
        others = [
            next(reversed(history.values()))[0]
            for stream, history in histories.items()
            if stream.handle >= 0 and stream.handle not in (block.stream, *block.recorded_streams)
        ]
        others = [work for work in others if not self._streams.order.is_over(work.turn)]
        if others and block.freed_after is not None and not block.is_in_graph:
            self._reusable[_pool_of(block)] = (block.freed_after, others)

    def forget_freed(self) -> None:
        self._reusable.clear()

    def _check_reuse(self, block: Block, work: Work) -> list[_core.Finding]:
        freed_after, others = self._reusable.get(_pool_of(block), (block.serial, []))
        if block.serial <= freed_after or block.is_in_graph:
            return []
        del self._reusable[_pool_of(block)]
        return [
            _core.Finding(
                "race",
                f"{work.name} writes a new tensor, which can get the memory of a freed one that {other.name} may still "
                "be using on another stream; call record_stream on that tensor, or wait for that stream before it goes",
                other.file,
                other.line,
            )
            for other in others
            if not work.turn.follows(other.turn)
        ]


def _pool_of(block: Block) -> tuple[int, int, int]:
    return (block.device, block.stream, -(-block.size // _GRANULE))
