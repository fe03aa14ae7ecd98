import enum
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from wavecast._arrays import View
from wavecast._bound import Given

SCHEMA: int
STOPPING_KINDS: list[str]
DEFAULT_INSTRUCTION_LIMIT: int
MOST_SCHEDULES: int

# Grid, block, cluster and dynamic LDS.
_Sizes = tuple[Sequence[str], Sequence[str], Sequence[str] | None, str]

def command(words: Sequence[str], /) -> tuple[str, str]: ...
def for_terminal(text: str, /) -> str: ...
def check_ignore_rule(rule: str, /) -> None: ...
def encode(dtype: str, value: float, /) -> int: ...
def cached(key: str, make: Callable[[], bytes], /) -> bytes: ...
def make_folder(folder: str | PathLike[str], /) -> None: ...
def write_folder(folder: str | PathLike[str], fill: Callable[[Path], None], /) -> None: ...

class TemporaryFolder:
    def __enter__(self) -> Path: ...
    def __exit__(self, *exception: object) -> None: ...

class Arch:
    name: str
    target: str
    values: dict[str, str]
    wave_size: int
    compute_units: int
    peak_mhz: float
    lds_bytes: int
    l2_bytes: int
    hbm_bytes: int
    hbm_gb_per_second: float
    threads_per_workgroup: int
    waves_per_cu: int
    vgprs_per_cu: int
    @staticmethod
    def load(name: str, settings: Sequence[str], /) -> Arch: ...

class Kernel:
    name: str
    file: Path
    target: str
    argument_sizes: list[int]
    vector_registers: int
    scratch_bytes: int
    most_threads: int
    @staticmethod
    def load(path: str | PathLike[str], entry: str, /) -> Kernel: ...

class Report:
    finished: bool
    executed: bool  # all of its workgroups
    finding_count: int
    wave_instructions: int
    def json(self) -> str: ...
    def text(self) -> str: ...
    def save_html(self, path: str | PathLike[str], /) -> None: ...
    def save_trace(self, path: str | PathLike[str], /) -> None: ...
    def take_printed(self) -> tuple[str, str]: ...
    def finding_places(self) -> str: ...
    def take_timing(self, predicted: Report, /) -> None: ...
    def add_warning(
        self, kind: str, message: str, file: str, line: int, text: str, ignored: Sequence[str], /
    ) -> None: ...

class Job:
    arch: Arch
    kernel: Kernel
    sizes: tuple[list[int], list[int], list[int], int]
    buffers: list[tuple[str, str, tuple[int, ...], int, int]]
    # Name, index of the buffer or -1, bits and bytes.
    arguments: list[tuple[str, int, int, int]]
    def set_unwritten(self, buffer: int, unwritten: bool, /) -> None: ...
    def track_writes(self, buffer: int, flags: int, filler: int, /) -> None: ...
    def flag_writes(self) -> None: ...
    def undo(self) -> None: ...
    def was_written(self, buffer: int, /) -> bool: ...
    def original_contents(self, buffer: int, /) -> bytes: ...
    def run(
        self,
        *,
        check: bool,
        timing: bool,
        jobs: int,
        instruction_limit: int,
        ignored: Sequence[str],
        on_progress: Callable[[float], None] | None = None,
        timeline: bool = False,
        schedules: int = 0,
        share: float = 1,
        has_queues: bool = False,
    ) -> Report: ...
    def predict(self, instruction_limit: int, ignored: Sequence[str], timeline: bool = False, /) -> Report: ...

class Event: ...

class Turn:
    def follows(self, earlier: Turn, /) -> bool: ...

class Device:
    def __init__(self, arch: Arch, /) -> None: ...
    def create_queue(self) -> int: ...
    def record(self, queue: int, /) -> Event: ...
    def wait(self, queue: int, event: Event, /) -> None: ...
    def wait_for_turn(self, queue: int, turn: Turn, /) -> None: ...
    def synchronize(self, event: Event, /) -> None: ...
    def take_turn(self, queue: int, /) -> Turn: ...
    def is_over(self, turn: Turn, /) -> bool: ...

class Engine(enum.Enum):
    compute = 0
    to_device = 1
    to_host = 2
    to_peer = 3

class Cost:
    engine: Engine
    microseconds: float
    def __init__(self, engine: Engine, microseconds: float, share: float, /) -> None: ...
    @staticmethod
    def of_launch(report: Report, /) -> Cost: ...
    @staticmethod
    def on_link(arch: Arch, engine: Engine, size: int, /) -> Cost: ...

class Engines:
    def book(self, cost: Cost, ready: float, /) -> float: ...

class Finding:
    def __init__(self, kind: str, message: str, file: str, line: int, /) -> None: ...
    def json(self) -> str: ...
    def is_ignored(self, rules: Sequence[str], /) -> bool: ...
    def add_to(self, report: Report, /) -> None: ...

# Name, start and size of the allocation, dtype, offset, shape, strides and width in bytes, and whether it is written.
_Touched = tuple[str, int, int, str, int, Sequence[int], Sequence[int], int, bool]

class Accesses:
    allocations: dict[int, tuple[bool, int]]  # by each one's start: whether it is written, and a hash of its ranges
    @staticmethod
    def of_launch(report: Report, file: str, line: int, /) -> Accesses: ...
    @staticmethod
    def of_arrays(name: str, file: str, line: int, arrays: Sequence[_Touched], /) -> Accesses: ...
    # Whether it has waited for a flag of the earlier, and their races.
    def meet(self, earlier: Accesses, /) -> tuple[bool, list[Finding]]: ...

def bind_source(
    kernel: str | PathLike[str],
    entry: str,
    flags: Sequence[str],
    parameters: dict[str, str],
    sizes: _Sizes,
    arguments: Sequence[Given],
    arch: str,
    settings: Sequence[str],
    stack_size: str,
    /,
) -> Job: ...
def bind_loaded(
    kernel: Kernel,
    arch: Arch,
    sizes: _Sizes,
    arguments: Sequence[Given],
    reachable: Sequence[Given],
    /,
) -> Job: ...
def bind_file(
    launch: str, arch: str, settings: Sequence[str], parameters: Sequence[str], buffers: dict[str, View], /
) -> Job: ...

_Axes = Sequence[tuple[str, Sequence[str]]]

class Stop:
    def set(self) -> None: ...

def sweep(
    launch: str,
    archs: Sequence[str],
    parameters: _Axes,
    settings: _Axes,
    conditions: Sequence[str],
    checked: int | None,
    check_parameters: Sequence[str],
    ignored: Sequence[str],
    jobs: int,
    instruction_limit: int,
    fresh: bool,
    run_tasks: Callable[[str, list[str]], list[str]],
    /,
) -> tuple[str, str]: ...
def sweep_task(task: str, stop: Stop | None, /) -> str: ...
def sweep_csv(sweep: str, /) -> str: ...
def sweep_page(sweep: str, /) -> str: ...
def save_csv(path: str | PathLike[str], table: str, /) -> None: ...
def save_page(path: str | PathLike[str], page: str, /) -> None: ...
def diff_page(diff: str, /) -> str: ...
def diff(a: str, b: str, /) -> tuple[str, str]: ...
