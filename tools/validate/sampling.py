"""Runs a seeded sample of a pytest suite on the simulator, and gives the cause of every failure."""

import argparse
import collections
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from sampling_plugin import UNCOUNTED, outcomes_in


def declare_flags(parser: argparse.ArgumentParser, size: int, seconds: float | None, needs_launch: bool) -> None:
    """With `needs_launch`, a case that passes without launching a kernel does not count."""
    parser.set_defaults(needs_launch=needs_launch)
    parser.add_argument("--arch", required=True)
    parser.add_argument("--results", type=Path, required=True, help="a file of JSON lines, made or continued")
    parser.add_argument("--size", type=int, default=size)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=seconds, help="a case that takes more CPU time does not count")
    parser.add_argument(
        "--one-per-test", action="store_true", help="one case of each test function, to reach rare ones"
    )
    parser.add_argument("--retry", action="store_true", help="run the cases that did not pass again")


def _run(flags: argparse.Namespace, folder: Path, pytest_words: list[str]) -> None:
    settings = {name: getattr(flags, name) for name in ("size", "seed", "one_per_test", "seconds", "needs_launch")}
    environment = os.environ | {"SAMPLE": json.dumps(settings | {"results": str(flags.results.resolve())})}
    plugins = ["-p", "wavecast.pytest_plugin", "-p", "sampling_plugin", "-p", "no:cacheprovider"]
    # This folder goes last on the path, or aiter.py would hide the package of that name.
    start = "import sys, pytest; sys.path.append(sys.argv.pop(1)); sys.exit(pytest.main())"
    command = [sys.executable, "-c", start, str(Path(__file__).resolve().parent)]
    command += [*plugins, "-q", "--tb=short", "--disable-warnings", f"--wavecast-arch={flags.arch}", *pytest_words]
    # A crash inside Triton's compiler costs one case.
    while True:
        done = len(outcomes_in(flags.results))
        status = subprocess.run(command, env=environment, cwd=folder, stdout=sys.stderr, check=False).returncode
        entries = list(outcomes_in(flags.results).values())
        if status >= 0 or len(entries) == done:
            return
        if status == -signal.SIGXCPU:
            with flags.results.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entries[-1] | {"outcome": "too long"}) + "\n")


def run_and_report(flags: argparse.Namespace, folder: Path, pytest_words: list[str]) -> None:
    if flags.retry:
        kept = [entry for entry in outcomes_in(flags.results).values() if entry["outcome"] in ("passed", *UNCOUNTED)]
        flags.results.write_text("".join(json.dumps(entry) + "\n" for entry in kept), encoding="utf-8")
    _run(flags, folder, pytest_words)

    entries = outcomes_in(flags.results).values()
    for entry in entries:
        if entry["outcome"] not in ("passed", *UNCOUNTED):
            print(f"{entry['case']}\n    " + entry.get("cause", "the process crashed").replace("\n", "\n    "))
    counts = collections.Counter(entry["outcome"] for entry in entries)
    failed = counts["failed"] + counts["started"]
    print(
        f"{counts['passed']} passed, {counts['finding']} passed with a finding, "
        f"{failed} failed; not counted: " + ", ".join(f"{counts[name]} {name}" for name in UNCOUNTED)
    )
