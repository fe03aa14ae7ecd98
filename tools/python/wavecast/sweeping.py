"""`sweep` and `diff`. The command's own code plans, ranks and caches; this module only hands out its tasks."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wavecast import _core
from wavecast._command import Path, Values, assignments, call
from wavecast.errors import InputError
from wavecast.results import Finding, Key, Lds, Occupancy, Registers, Report, Result, Spills, Timing, each, optional
from wavecast.running import host_threads, positive

if TYPE_CHECKING:
    from distributed import Client

Progress = Callable[[str, int, int], None]


class Variant(Result):
    """A row of a sweep. What it lacks, because it cannot run, is None."""

    arch = Key(str)
    params: Key[dict[str, object]] = Key(dict)
    set: Key[dict[str, object]] = Key(dict)
    status = Key(str)
    error = Key(optional(str))
    rank = Key(optional(int))
    best = Key(bool)
    tied = Key(bool)
    times_best = Key(optional(float))
    timing = Key(optional(Timing))
    occupancy = Key(optional(Occupancy))
    registers = Key(optional(Registers))
    spills = Key(optional(Spills))
    lds = Key(optional(Lds))
    findings = Key(each(Finding))


class Sweep(Result):
    variants = Key(each(Variant))
    clean = Key(bool)

    @property
    def best(self) -> Variant | None:
        """The fastest that was not found wrong."""
        return next((variant for variant in self.variants if variant.best), None)

    def csv(self) -> str:
        return _core.sweep_csv(json.dumps(self.json))

    def html(self) -> str:
        return _core.sweep_page(json.dumps(self.json))


class Cause(Result):
    cause = Key(str)
    microseconds = Key(float)
    evidence = Key(str)


class Diff(Result):
    microseconds = Key(float)
    speedup = Key(float)
    tied = Key(bool)
    main_cause = Key(optional(str))
    causes = Key(each(Cause))


def sweep(
    launch: Path,
    params: Values | None = None,
    *,
    arch: Path | Sequence[Path] | None = None,
    settings: Values | None = None,
    where: Sequence[str] = (),
    check: int | None = None,
    check_at: Values | None = None,
    ignore: Sequence[str] = (),
    client: Client | Executor | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    progress: Progress | None = None,
    max_instructions: int = _core.DEFAULT_INSTRUCTION_LIMIT,
) -> Sweep:
    """Ranks every combination by predicted time, and runs each machine's `check` fastest (one by default).

    `launch` is a launch file or a library kernel's name. A value in `params` or `settings` may be a list or a range.
    The work is done by `jobs` threads here, or by `client`: a Dask client, or any `concurrent.futures` executor. Its
    workers need this version of wavecast, clang, and the launch's files at the same paths.
    `progress(activity, done, total)` is called as variants finish; by default a terminal shows the count.
    """
    if not isinstance(launch, (str, os.PathLike)):
        raise InputError("a sweep needs a launch file or a library kernel, whose grid can follow its parameters")
    if check is not None and not 0 <= check < 2**31:
        raise InputError(f"check must be 0 or more, not {check}")
    if client is not None and jobs is not None:
        raise InputError("give 'jobs' for threads here, or 'client', not both")
    place = os.fspath if client is None else _from_anywhere
    archs = [] if arch is None else [place(name) for name in ([arch] if isinstance(arch, (str, os.PathLike)) else arch)]
    threads = host_threads(jobs) if client is None else 1
    with _workers(client, threads) as submit:
        document, text = _core.sweep(
            place(launch),
            archs,
            _axes(params),
            _axes(settings),
            _listed(where),
            None if check is None else int(check),
            assignments(check_at),
            _listed(ignore),
            threads,
            positive(max_instructions, "max_instructions"),
            fresh,
            lambda activity, tasks: _run_all(submit, activity, tasks, progress or _show_count),
        )
    return Sweep(json.loads(document), text)


def diff(a: Report | Path, b: Report | Path) -> Diff:
    """Puts the change in time down to causes and lines. Give two reports, or two launches or saved reports."""
    if isinstance(a, Report) and isinstance(b, Report):
        document, text = _core.diff(json.dumps(a.json), json.dumps(b.json))
        return Diff(json.loads(document), text)
    if isinstance(a, Report) or isinstance(b, Report):
        raise InputError("give two reports or two names; predict() makes a report of a launch")
    return Diff(*call("diff", a, second_operand=os.fspath(b)))


def _from_anywhere(name: Path) -> str:
    """Workers have other working folders. A name that is no file is one of wavecast's own."""
    return os.path.abspath(name) if os.path.isfile(name) else os.fspath(name)


def _listed(texts: Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _axes(named: Values | None) -> list[tuple[str, list[str]]]:
    def texts(values: object) -> list[str]:
        is_many = isinstance(values, Iterable) and not isinstance(values, (str, bytes, Mapping))
        listed = list(values) if is_many and isinstance(values, Iterable) else [values]
        return [assignments({"": value})[0].removeprefix("=") for value in listed]

    return [(name, texts(values)) for name, values in (named or {}).items()]


def _run_task(task: str) -> str:
    """What other processes run; they can import this, and not `_core`'s function."""
    return _core.sweep_task(task, None)


@contextmanager
def _workers(client: Client | Executor | None, threads: int) -> Iterator[Callable[[str], Future[str]]]:
    if client is not None:
        # Dask must not take a task for one that it has done: the files may have changed since.
        executor = client if isinstance(client, Executor) else client.get_executor(pure=False)
        yield lambda task: executor.submit(_run_task, task)
        return
    stop = _core.Stop()
    with ThreadPoolExecutor(threads, "wavecast-sweep") as pool:
        try:
            yield lambda task: pool.submit(_core.sweep_task, task, stop)
        finally:
            stop.set()


def _run_all(submit: Callable[[str], Future[str]], activity: str, tasks: list[str], progress: Progress) -> list[str]:
    futures: list[Future[str]] = []
    try:
        futures.extend(map(submit, tasks))
        for done, _ in enumerate(as_completed(futures), 1):
            progress(activity, done, len(tasks))
        return [_result_of(future) for future in futures]
    finally:
        for future in futures:
            future.cancel()


def _result_of(future: Future[str]) -> str:
    # Dask moves the tasks of a worker that dies, and gives up on one that keeps killing them.
    dask = sys.modules.get("distributed")
    if dask is not None and isinstance(future.exception(), dask.KilledWorker):
        return json.dumps({"error": "each worker that took this variant died; it may need more memory than they have"})
    return future.result()


def _show_count(activity: str, done: int, total: int) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        line = f"{activity}: [{'#' * (16 * done // total):<16}] {done} of {total} variants" if done < total else ""
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
