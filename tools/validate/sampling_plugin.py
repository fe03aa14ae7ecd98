"""A pytest plugin for the suites' scripts: runs a suite's cases in a seeded order, and notes each outcome at once."""

import contextlib
import gc
import json
import os
import random
import resource
import signal
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from wavecast.triton import activation


def outcomes_in(path: Path) -> dict[str, dict[str, Any]]:
    """The latest entry of each case. One that is still "started" took the process down."""
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return {entry["case"]: entry for entry in map(json.loads, lines)}


_PATIENCE_SECONDS = 2
UNCOUNTED = ("skipped", "too long", "no launch")


class _TooLong(BaseException):
    """No test's own `except` must catch it."""


@contextlib.contextmanager
def _limited(seconds: float) -> Iterator[None]:
    """In CPU time. A launch that is bound to exceed it is ended early."""
    end = time.process_time() + seconds

    def stop(*_: object) -> None:
        raise _TooLong

    @contextlib.contextmanager
    def watch(kernel: str) -> Iterator[Callable[[float], None]]:
        start = time.process_time()

        def judge(share: float) -> None:
            spent = time.process_time() - start
            if spent > _PATIENCE_SECONDS and share > 0 and start + spent / share > end + seconds / 2:
                stop()

        yield judge

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wavecast.triton.simulation.progress_line", watch)
        signal.signal(signal.SIGPROF, stop)
        signal.setitimer(signal.ITIMER_PROF, seconds, 1)
        # Compilers and torch's operators take no signal.
        soft, hard = resource.getrlimit(resource.RLIMIT_CPU)
        resource.setrlimit(resource.RLIMIT_CPU, (int(end + seconds / 2) + 10, hard))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            resource.setrlimit(resource.RLIMIT_CPU, (soft, hard))


class Sampler:
    def __init__(
        self, results: Path, size: int, seed: int, one_per_test: bool, seconds: float | None, needs_launch: bool
    ) -> None:
        self._seconds, self._needs_launch = seconds, needs_launch
        self._results, self._size, self._seed, self._one_per_test = results, size, seed, one_per_test
        self._outcomes = outcomes_in(results)
        self._entry: dict[str, Any] = {}

    def _note(self, entry: dict[str, Any]) -> None:
        self._outcomes[entry["case"]] = entry
        with self._results.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        random.Random(self._seed).shuffle(items)
        if self._one_per_test:
            items[:] = {item.nodeid.partition("[")[0]: item for item in items}.values()
        items[:] = [item for item in items if item.nodeid not in self._outcomes]
        # Triton's fixtures collect garbage after every case.
        gc.freeze()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if sum(entry["outcome"] not in UNCOUNTED for entry in self._outcomes.values()) >= self._size:
            pytest.exit("the sample is complete", returncode=0)
        self._note({"case": item.nodeid, "outcome": "started"})
        self._entry = {"case": item.nodeid, "outcome": "passed"}
        start = time.process_time()
        result = yield
        if self._entry["outcome"] == "passed" and self._needs_launch and not activation.current().launches:
            self._entry["outcome"] = "no launch"
        self._note(self._entry | {"cpu_seconds": round(time.process_time() - start, 2)})
        return result

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        try:
            with _limited(self._seconds) if self._seconds else contextlib.nullcontext():
                return (yield)
        except _TooLong:
            self._entry["outcome"] = "too long"
        pytest.skip("too long")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self._entry["outcome"] == "too long":
            return
        if report.skipped:
            self._entry["outcome"] = "skipped"
        elif report.failed and self._entry["outcome"] != "failed":
            text = report.longreprtext
            is_finding = text.startswith("wavecast:")
            errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
            self._entry |= {
                "outcome": "finding" if is_finding else "failed",
                "cause": text if is_finding or not errors else "\n".join(errors[:12]),
                "findings": "".join(content for title, content in report.sections if "wavecast" in title),
            }


def pytest_configure(config: pytest.Config) -> None:
    settings = json.loads(os.environ["SAMPLE"])
    config.pluginmanager.register(Sampler(Path(settings.pop("results")), **settings))
