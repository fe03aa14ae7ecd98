"""Launches that `do_bench` has timed and not run. Each runs once something depends on what it reads or writes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wavecast.triton import blocks
from wavecast.triton.blocks import Block

# Launches run one at a time, whichever thread or simulation they belong to.
lock = threading.RLock()


@dataclass(frozen=True, eq=False)
class _Launch:
    run: Callable[[], None]
    reads: set[object]
    writes: set[object]


_waiting: list[_Launch] = []


def is_watched(owner: object) -> bool:
    """Whether every use of the memory is seen. That stops being so once NumPy shares it."""
    return isinstance(owner, Block) and not owner.is_shared


def any_waiting() -> bool:
    return bool(_waiting)


def will_be_written(owner: object) -> bool:
    return is_watched(owner) and any(owner in launch.writes for launch in _waiting)


def add(run: Callable[[], None], reads: Iterable[object], writes: Iterable[object]) -> None:
    _waiting.append(_Launch(run, set(reads), set(writes)))
    _drop_needless(None)


def _drop_needless(overwritten: object) -> None:
    blocks.collect_freed()
    wanted: set[object] = set()
    for launch in reversed(_waiting[:]):
        if launch.writes & wanted or any(map(blocks.is_readable, launch.writes - {overwritten})):
            wanted |= launch.reads
        else:
            _waiting.remove(launch)


def _needed_before(reads: Iterable[object], writes: Iterable[object]) -> list[_Launch]:
    read, written = set(filter(is_watched, reads)), set(filter(is_watched, writes))
    needed: list[_Launch] = []
    for launch in reversed(_waiting):
        if launch.writes & (read | written) or launch.reads & written:
            needed.insert(0, launch)
            read |= launch.reads
            written |= launch.writes
    return needed


def precede(reads: Iterable[object], writes: Iterable[object]) -> bool:
    """Whether any has to run before an operation that uses this memory."""
    if _waiting:
        _drop_needless(None)
    return bool(_waiting and _needed_before(reads, writes))


def _run(launches: list[_Launch]) -> None:
    for launch in launches:
        try:
            launch.run()
        except Exception:
            _waiting.remove(launch)
            raise
        _waiting.remove(launch)  # after Ctrl-C it still waits, with nothing written


def run_before(reads: Iterable[object], writes: Iterable[object] = (), overwritten: object = None) -> None:
    """`overwritten` is a block of which the operation keeps nothing."""
    with lock:
        if _waiting:
            _drop_needless(overwritten)
            _run(_needed_before(reads, writes))


def run_all() -> None:
    with lock:
        if _waiting:
            _drop_needless(None)
            _run(_waiting[:])


def forget() -> None:
    _waiting.clear()
