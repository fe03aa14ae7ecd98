"""Gives torch.profiler and torch.utils.benchmark the simulated GPU's times."""

from __future__ import annotations

import bisect
import json
from pathlib import Path
from typing import Any

import torch
from torch.autograd.profiler_util import EventList, FunctionEvent

from wavecast.triton import activation
from wavecast.triton.progress import tell_once
from wavecast.triton.pytorch import insides
from wavecast.triton.streams import Span, Time

# The host's side of each piece of work. The nth of these belongs to the nth span.
_MARKER = "hipLaunchKernel"
_ESTIMATE = " (estimate)"
_FOOTNOTE = "The CUDA times of torch's own operators are rough estimates, and the totals include them.\n"


def _title(span: Span) -> str:
    return span.name + _ESTIMATE if span.details.get("estimate") else span.name


class _Recorder:
    """The GPU's time starts with the profile. The host's is the real one, which includes that of simulating."""

    def __init__(self, has_host: bool) -> None:
        self._has_host = has_host
        self._spans: list[Span] = []
        self._start = Time(0, 0)

    def start(self) -> None:
        self._simulation = activation.current()
        self._simulation.require_timing()
        tell_once(f"the profiler's GPU times are predicted for {self._simulation.arch.name}, not measured")
        self._spans.clear()
        self._start = self._simulation.streams.let_time_pass()
        self._simulation.streams.listeners.append(self._add)

    def stop(self) -> None:
        self._simulation.streams.listeners.remove(self._add)

    def _add(self, span: Span) -> None:
        # Work of a thread that is not profiled has no marker, and comes last.
        is_marked = insides.is_profiled()
        if is_marked:
            with insides.marker(_MARKER):
                pass
        self._spans.append(span._replace(details=span.details | {"marked": is_marked}))

    def _in_order(self) -> list[Span]:
        return sorted(self._spans, key=lambda span: not span.details["marked"])

    def add_to_events(self, events: list[Any]) -> list[Any]:
        markers = sorted((event for event in events if event.name == _MARKER), key=lambda event: event.time_range.start)
        others = sorted((event for event in events if event.name != _MARKER), key=lambda event: event.time_range.start)
        starts = [event.time_range.start for event in others]
        first_id = 1 + max((event.id for event in events), default=0)
        added = []
        for index, span in enumerate(self._in_order()):
            start, length = self._start.until(span.start), span.cost.microseconds
            added.append(
                FunctionEvent(
                    id=first_id + index,
                    name=_title(span),
                    trace_name=_title(span),
                    thread=span.stream.handle,
                    start_us=start,
                    end_us=start + length,
                    stack=[],
                    input_shapes=[],
                    device_type=torch.autograd.DeviceType.CUDA,
                    device_index=span.stream.device,
                    device_resource_id=span.stream.handle,
                    use_device="cuda",
                )
            )
            if index < len(markers) and (parent := _enclosing(others, starts, markers[index])):
                parent.append_kernel(_title(span), span.stream.device, length)
        return (events if self._has_host else markers) + added

    def add_to_trace(self, path: str) -> None:
        trace = json.loads(Path(path).read_bytes(), strict=False)
        events = trace["traceEvents"]
        markers = sorted((event for event in events if event.get("name") == _MARKER), key=lambda event: event["ts"])
        origin = markers[0]["ts"] if markers else min((event["ts"] for event in events if "ts" in event), default=0)
        if not self._has_host:
            events[:] = [
                event
                for event in events
                if event.get("cat") not in ("cpu_op", "user_annotation", "python_function", "fwdbwd")
            ] + markers
        for marker in markers:
            marker["cat"] = "cuda_runtime"
        for index, span in enumerate(self._in_order()):
            stream, details = span.stream, {key: value for key, value in span.details.items() if key != "marked"}
            place = {"pid": stream.device, "tid": stream.handle, "ts": origin + self._start.until(span.start)}
            details |= {"device": stream.device, "stream": stream.handle, "correlation": index + 1}
            category = "gpu_memcpy" if span.name.startswith("Memcpy") else "kernel"
            events.append(
                {"ph": "X", "cat": category, "name": _title(span), "dur": span.cost.microseconds, "args": details}
                | place
            )
            if index < len(markers):
                markers[index].setdefault("args", {})["correlation"] = index + 1
        for device, handle in sorted({(span.stream.device, span.stream.handle) for span in self._spans}):
            names = {
                "process_name": f"GPU {device}: {self._simulation.arch.name}, predicted",
                "thread_name": f"stream {handle}",
            }
            events += [
                {"ph": "M", "name": kind, "pid": device, "tid": handle, "args": {"name": name}}
                for kind, name in names.items()
            ]
        Path(path).write_text(json.dumps(trace), "ascii")


def _enclosing(events: list[Any], starts: list[float], marker: Any) -> Any:
    """The innermost of the events, which are in the order of their starts."""
    for index in range(bisect.bisect_right(starts, marker.time_range.start) - 1, -1, -1):
        event = events[index]
        if event.thread == marker.thread and event.time_range.end >= marker.time_range.end and not event.is_async:
            return event
    return None


def _seconds_of(timer: Any) -> float | None:
    """Of one pass of its statement. `timeit` reads its clock after the set-up, and after the last pass."""
    simulation, clock = activation.current(), timer.timer
    measurement = simulation.measuring("torch.utils.benchmark gives")
    readings: list[list[float]] = []

    def read() -> float:
        if readings:
            measurement.__exit__(None, None, None)
        readings.append(readings[0] if readings else measurement.__enter__())
        return 0

    timer.timer = read
    try:
        timer.timeit(1)
    finally:
        timer.timer = clock
        if len(readings) == 1:
            read()
    return readings[0][0] / 1e6 if readings[0] else None


def install(patches: activation.Patches) -> None:
    insides.adapt_profiler(patches, _Recorder)
    table_plainly = EventList.table

    def table(events: Any, *args: Any, **kwargs: Any) -> str:
        has_estimates = any(event.key.endswith(_ESTIMATE) for event in events)
        return str(table_plainly(events, *args, **kwargs)) + (_FOOTNOTE if has_estimates else "")

    patches.set(EventList, "table", table)
    insides.adapt_timer(patches, _seconds_of)
