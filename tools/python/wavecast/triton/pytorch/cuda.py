"""The classes of torch.cuda that a real runtime would implement, and the switch from one machine to another."""

from __future__ import annotations

import ctypes
import itertools
from typing import Any

import torch
import torch.cuda.nccl

from wavecast.triton import activation, blocks, deferred
from wavecast.triton.graphs import Graph
from wavecast.triton.pytorch import compiling, device, insides, native, operators, profiling, runtime

# Programs ask only whether it is set, or is recent enough for a target.
_HIP_VERSION = "7.2.0"


class Stream(torch.Stream):  # type: ignore[misc]
    def __new__(cls, device: Any = None, priority: int = 0, **numbers: int) -> Any:
        if numbers:
            return super().__new__(cls, **numbers)
        return super().__new__(cls, torch.device("cuda", runtime.index_of(device)), priority=priority)

    def __init__(self, *args: object, **kwargs: object) -> None:
        """`__new__` has done it all."""

    @property
    def cuda_stream(self) -> int:
        return int(self.stream_id)

    @property
    def priority(self) -> int:
        return -((self.cuda_stream - 1) // native.STREAMS_IN_POOL % 2) if self.cuda_stream else 0

    @classmethod
    def priority_range(cls) -> tuple[int, int]:
        return (0, -1)

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.cuda_stream)

    def record_event(self, event: Any = None) -> Any:
        event = event or Event()
        event.record(self)
        return event

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


class ExternalStream(Stream):
    def __new__(cls, stream_ptr: int, device: Any = None, **kwargs: int) -> Any:
        numbers = dict(
            zip(("stream_id", "device_index", "device_type"), runtime.stream_of_handle(stream_ptr, device), strict=True)
        )
        return super().__new__(cls, **numbers)


class Event(torch.Event):  # type: ignore[misc]
    def __new__(cls, enable_timing: bool = False, *args: object, **kwargs: object) -> Any:
        return super().__new__(cls, "cuda", enable_timing=True)

    def __init__(self, *args: object, **kwargs: object) -> None:
        """`__new__` has done it all."""

    @property
    def cuda_event(self) -> int:
        return int(self.event_id)

    def record(self, stream: Any = None) -> None:
        super().record(stream or torch.cuda.current_stream())

    def wait(self, stream: Any = None) -> None:
        super().wait(stream or torch.cuda.current_stream())

    def elapsed_time(self, end_event: Any) -> float:
        if not (self.event_id and end_event.event_id):
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        simulation = activation.current()
        return simulation.milliseconds_between(
            *(simulation.streams.events[event.event_id] for event in (self, end_event))
        )


_pools = itertools.count(1)


def graph_pool_handle() -> tuple[int, int]:
    return (0, next(_pools))


class CUDAGraph:
    """A graph keeps the memory of its own tensors, so sharing a pool changes nothing."""

    def __init__(self, keep_graph: bool = False, *args: object, **kwargs: object) -> None:
        self._graph: Graph | None = None
        self._pool = graph_pool_handle()

    def capture_begin(self, pool: tuple[int, int] | None = None, *args: object, **kwargs: object) -> None:
        if self._graph is not None:
            raise RuntimeError(
                "This CUDAGraph instance already owns a captured graph. To capture a new graph, create a new instance."
            )
        self._pool = pool or self._pool
        self._graph = Graph(
            activation.current().arch, operators.current_stream(None), native.loaded().latest_serial() + 1
        )

    def capture_end(self) -> None:
        self._captured().end()

    def replay(self) -> None:
        with deferred.lock:
            activation.current().replay(self._captured(), operators.current_stream(None))

    def _captured(self) -> Graph:
        if self._graph is None:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        return self._graph

    def reset(self) -> None:
        self._graph = None

    def pool(self) -> tuple[int, int]:
        return self._pool

    def instantiate(self) -> None:
        """A replay needs no preparation."""

    def register_generator_state(self, generator: object) -> None:
        """Each replay draws new numbers from any generator."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"wavecast does not simulate CUDAGraph.{name}")


class Capture:
    """torch.cuda.graph"""

    default_capture_stream: Any = None

    def __init__(
        self, cuda_graph: CUDAGraph, pool: Any = None, stream: Any = None, *args: object, **kwargs: object
    ) -> None:
        Capture.default_capture_stream = Capture.default_capture_stream or Stream()
        self.cuda_graph, self._pool = cuda_graph, pool
        self.capture_stream = stream or Capture.default_capture_stream
        self._scope = torch.cuda.stream(self.capture_stream)

    def __enter__(self) -> None:
        torch.cuda.synchronize()
        self._scope.__enter__()
        self.cuda_graph.capture_begin(self._pool)

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        try:
            self.cuda_graph.capture_end()
        except RuntimeError:
            if kind is None:
                raise
        finally:
            self._scope.__exit__(None, None, None)


def switch_machine() -> None:
    simulation = activation.current()
    native.loaded().configure(simulation.options.devices, simulation.arch.hbm_bytes)
    blocks.follows_contents = simulation.options.check
    insides.forget_device_count()
    torch.cuda.default_generators = tuple(map(insides.default_generator, range(simulation.options.devices)))


def install(patches: activation.Patches) -> None:
    # torch starts its GPU only once, and would take the simulated one for that.
    if activation.has_real_gpu() and torch.cuda.is_available():
        torch.cuda.init()
    patches.set(torch.version, "hip", torch.version.hip or _HIP_VERSION)
    patches.set(torch.version, "rocm", getattr(torch.version, "rocm", None) or _HIP_VERSION)
    patches.set(torch.version, "cuda", None)
    device.install(patches)
    patches.set(torch.cuda, "default_generators", ())
    for module, name, replacement in [
        *((torch.cuda.streams, own.__name__, own) for own in (Stream, ExternalStream, Event)),
        (torch.cuda.graphs, "CUDAGraph", CUDAGraph),
        (torch.cuda.graphs, "graph", Capture),
        (torch.cuda.graphs, "graph_pool_handle", graph_pool_handle),
        (torch.cuda.memory, "MemPool", type("MemPool", (), {"__init__": runtime.refusing("torch.cuda.MemPool")})),
        (torch.cuda.memory, "mem_get_info", runtime.free_and_total),
    ]:
        patches.set(module, name, replacement)
        patches.set(torch.cuda, name, replacement)
    patches.set(torch.cuda, "get_device_properties", lambda device=None: runtime.properties(device))
    for name, answer in {"is_available": False, "is_acceptable": False, "version": None}.items():
        patches.set(torch.backends.cudnn, name, insides.constant(answer))
    for module, name in (
        (torch.cuda.nccl, "is_available"),
        (torch.cuda.profiler, "start"),
        (torch.cuda.profiler, "stop"),
    ):
        patches.set(module, name, insides.constant(False))
    patches.on_switch(switch_machine)
    insides.replace_runtime(patches, runtime)
    compiling.install(patches)
    profiling.install(patches)
