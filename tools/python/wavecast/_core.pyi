from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

SCHEMA: int
STOPPING_KINDS: list[str]
DEFAULT_INSTRUCTION_LIMIT: int

_Buffer = tuple[str, str, Sequence[int], int, bool, bool, bool]

def command(words: Sequence[str], /) -> tuple[str, str]: ...
def for_terminal(text: str, /) -> str: ...
def check_ignore_rule(rule: str, /) -> None: ...
def encode(dtype: str, value: float, /) -> int: ...
def evaluate(expression: str, parameters: dict[str, str], /) -> int: ...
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
    cluster: list[int] | None
    @staticmethod
    def load(
        path: str | PathLike[str],
        arch: Arch | None,
        entry: str,
        parameters: dict[str, str],
        flags: Sequence[str],
        used: Sequence[str],
        /,
    ) -> Kernel: ...

class Report:
    finished: bool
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
    @staticmethod
    def make(
        arch: Arch,
        kernel: Kernel,
        grid_block_cluster: Sequence[Sequence[int]],
        dynamic_lds: int,
        buffers: Sequence[_Buffer],
        arguments: Sequence[tuple[str, int, int, int]],
        /,
    ) -> Job: ...
    @staticmethod
    def read(launch: str, arch: str, settings: Sequence[str], parameters: Sequence[str], /) -> Job: ...
    def replace_buffer(self, array: _Buffer, /) -> None: ...
    def undo(self) -> None: ...
    def was_written(self, buffer: int, /) -> bool: ...
    def original_contents(self, buffer: int, /) -> bytes: ...
    def run(
        self,
        check: bool,
        timing: bool,
        jobs: int,
        instruction_limit: int,
        ignored: Sequence[str],
        on_progress: Callable[[float], None] | None,
        timeline: bool = False,
        /,
    ) -> Report: ...
    def predict(self, instruction_limit: int, ignored: Sequence[str], timeline: bool = False, /) -> Report: ...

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
