"""The streams of the simulated GPUs. Work is carried out at once, and its order and its time are booked here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from wavecast import _core

if TYPE_CHECKING:
    from wavecast.triton.graphs import Graph


class Time(NamedTuple):
    """In microseconds. Counting anew whenever all is idle keeps short times exact, however long the program runs."""

    epoch: float
    since: float

    def until(self, later: Time) -> float:
        return (later.epoch - self.epoch) + (later.since - self.since)


@dataclass(eq=False)
class Stream:
    device: int
    handle: int  # 0 for the device's default stream
    queue: int
    ready: float = 0  # since the epoch
    capture: Graph | None = None


@dataclass(eq=False)
class Event:
    order: _core.Event
    time: Time
    capture: Graph | None = None  # which it was recorded in


class Span(NamedTuple):
    """A piece of work on the timeline."""

    name: str
    stream: Stream
    start: Time
    cost: _core.Cost
    details: dict[str, object]


def refuse_in_capture(what: str, graph: Graph | None) -> None:
    if graph is not None:
        graph.is_spoilt = True
        raise RuntimeError(f"HIP error: operation not permitted when stream is capturing: {what}")


class Streams:
    def __init__(self, arch: _core.Arch) -> None:
        self.order = _core.Device(arch)
        self.listeners: list[Callable[[Span], None]] = []
        self.after_waits: set[Callable[[], None]] = set()  # of the host
        self.events: dict[int, Event] = {}  # by torch's number for them
        self.blocking: set[Stream] = set()  # as hipStreamCreate makes them: they take turns with the default stream
        self._streams: dict[tuple[int, int], Stream] = {}
        self._engines: dict[int, _core.Engines] = defaultdict(_core.Engines)
        self._epoch = self._host = 0.0

    def get(self, device: int, handle: int) -> Stream:
        """A graph's own streams have negative handles."""
        if (stream := self._streams.get((device, handle))) is None:
            stream = self._streams[device, handle] = Stream(device, handle, self.order.create_queue())
        for other in self.blocking if handle == 0 else [self._streams.get((device, 0))] * (stream in self.blocking):
            if other is not None and other.device == device and not (other.capture or stream.capture):
                self.wait(stream, self.record(other))
        return stream

    def _ready(self, stream: Stream) -> Time:
        return Time(self._epoch, max(stream.ready, self._host))

    def book(self, stream: Stream, name: str, cost: _core.Cost, details: dict[str, object]) -> None:
        start = self._engines[stream.device].book(cost, self._ready(stream).since)
        stream.ready = start + cost.microseconds
        for listener in self.listeners:
            listener(Span(name, stream, Time(self._epoch, start), cost, details))

    def record(self, stream: Stream) -> Event:
        event = Event(self.order.record(stream.queue), self._ready(stream), stream.capture)
        if stream.capture:
            stream.capture.add_record(stream, event)
        return event

    def wait(self, stream: Stream, event: Event) -> None:
        if event.capture is not None and event.capture.is_capturing:
            event.capture.add_wait(stream, event)
        else:
            self.order.wait(stream.queue, event.order)
            stream.ready = max(stream.ready, Time(self._epoch, 0).until(event.time))

    def synchronize_event(self, event: Event) -> None:
        if event.capture is not None and event.capture.is_capturing:
            refuse_in_capture("the host waits for an event", event.capture)
        self.order.synchronize(event.order)
        self._host = max(self._host, Time(self._epoch, 0).until(event.time))
        for listener in self.after_waits:
            listener()

    def synchronize_stream(self, stream: Stream, what: str = "the host waits for the stream") -> None:
        refuse_in_capture(what, stream.capture)
        self.synchronize_event(self.record(stream))

    def synchronize(self, device: int | None = None) -> None:
        """With None, all devices."""
        for stream in list(self._streams.values()):
            if device in (None, stream.device):
                self.synchronize_stream(stream, "the host waits for the device")
        if all(stream.ready <= self._host for stream in self._streams.values()):
            self.let_time_pass()

    def let_time_pass(self) -> Time:
        """Until all is idle. That orders nothing, so races stay races."""
        self._epoch += self.end().since
        self._host = 0
        self._engines.clear()
        for stream in self._streams.values():
            stream.ready = 0
        return Time(self._epoch, 0)

    def end(self) -> Time:
        """Of all work so far."""
        return Time(self._epoch, max([self._host, *(stream.ready for stream in self._streams.values())]))
