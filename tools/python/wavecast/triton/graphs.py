"""A captured graph: what its streams were given, in order, to be given again at each replay."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from wavecast import _core
from wavecast.triton import blocks
from wavecast.triton.blocks import Block
from wavecast.triton.streams import Event, Stream, Streams


class _Step(NamedTuple):
    branch: int  # 0 for the stream on which the capture began
    action: str  # "run", "record" or "wait"
    subject: Callable[[Stream], object] | Event


class Graph:
    """`first_serial` is that of the first block that is allocated during the capture, and so belongs to the graph."""

    def __init__(self, arch: _core.Arch, origin: Stream, first_serial: int) -> None:
        if origin.handle == 0:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream")
        if origin.capture is not None:
            raise RuntimeError("HIP error: this stream is already capturing")
        self.is_capturing, self.is_spoilt = True, False
        self._first_serial = first_serial
        self._steps: list[_Step] = []
        self._inputs: dict[Block, tuple[str, str, int]] = {}  # with the first work that uses each
        # Only to see whether every branch comes back.
        self._order = _core.Device(arch)
        self._queues: dict[Stream, int] = {}
        self._latest: dict[Stream, _core.Turn] = {}
        self._recorded: dict[Event, _core.Event] = {}
        self._join(origin)

    def _join(self, stream: Stream) -> None:
        if stream not in self._queues:
            self._queues[stream] = self._order.create_queue()
            stream.capture = self

    def _branch(self, stream: Stream) -> int:
        return list(self._queues).index(stream)

    def add_work(
        self, stream: Stream, run: Callable[[Stream], object], owners: Iterable[object], origin: tuple[str, str, int]
    ) -> None:
        """`origin` is the work's name, file and line."""
        self._latest[stream] = self._order.take_turn(self._queues[stream])
        self._steps.append(_Step(self._branch(stream), "run", run))
        for block in (owner for owner in owners if isinstance(owner, Block)):
            if block.serial >= self._first_serial:
                block.is_in_graph = True
            elif not block.is_in_graph:
                self._inputs.setdefault(block, origin)

    def add_record(self, stream: Stream, event: Event) -> None:
        self._recorded[event] = self._order.record(self._queues[stream])
        self._steps.append(_Step(self._branch(stream), "record", event))

    def add_wait(self, stream: Stream, event: Event) -> None:
        self._join(stream)
        self._order.wait(self._queues[stream], self._recorded[event])
        self._steps.append(_Step(self._branch(stream), "wait", event))

    def end(self) -> None:
        origin = next(iter(self._queues))
        last = self._order.take_turn(self._queues[origin])
        self.is_capturing = False
        for stream in self._queues:
            stream.capture = None
        if self.is_spoilt:
            raise RuntimeError("HIP error: operation failed due to a previous error during capture")
        if not all(map(last.follows, self._latest.values())):
            self.is_spoilt = True
            raise RuntimeError("HIP error: capturing stream has unjoined work")

    def freed_inputs(self) -> list[tuple[str, _core.Finding]]:
        """Each with the name of the work that uses it. A graph keeps only its own tensors alive."""
        blocks.collect_freed()
        words = "a tensor that the graph's {} was captured with has been freed; keep it, and copy new data into it"
        return [
            (name, _core.Finding("use-after-free", words.format(name), file, line))
            for block, (name, file, line) in self._inputs.items()
            if block.freed_after is not None
        ]

    def replay(self, streams: Streams, on: Stream) -> None:
        if self.is_capturing or self.is_spoilt:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        branches = [on, *(streams.get(on.device, ~(on.queue << 16 | index)) for index in range(1, len(self._queues)))]
        for branch, action, subject in self._steps:
            stream = branches[branch]
            if not isinstance(subject, Event):
                subject(stream)
            elif action == "record":
                vars(subject).update(vars(streams.record(stream)))
            else:
                streams.wait(stream, subject)
