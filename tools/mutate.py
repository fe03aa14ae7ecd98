#!/usr/bin/env python3
"""Weaken one wait or barrier at a time in correct kernels, and hold the checks against what then goes wrong.

A mutant is harmful if, with the checks off, its outputs are wrong or it hangs under some wave order or some choice
of late completions. Exits with 1 if a harmful mutant has no finding.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
TARGETS = ("gfx942", "gfx950", "gfx1250")
WAIT = re.compile(r"\s*s_wait(cnt\s|_(load|store|ds|km|async|tensor)cnt)")
COUNT = re.compile(r"(?<=[\s(])(0x[0-9a-f]+|\d+)\b")


@dataclass
class Verdict:
    case: str
    line: int
    before: str
    after: str
    flagged: bool
    harmful: bool | None  # None if it was not tried


def mutants(lines: list[str]) -> Iterator[dict[int, str]]:
    """Each is the lines to replace; an empty one is deleted."""
    for index, line in enumerate(lines):
        code = line.split(";")[0].strip()
        if WAIT.match(code):
            yield {index: ""}
            for count in COUNT.finditer(code):
                yield {index: f"{code[: count.start()]}{int(count[0], 0) + 1}{code[count.end() :]}"}
        elif code == "s_barrier":
            yield {index: ""}
        elif code.startswith("s_barrier_signal"):
            waits = (later for later in range(index, len(lines)) if lines[later].strip().startswith("s_barrier_wait"))
            yield {index: "", next(waits, index): ""}


def run(wavecast: Path, launch: Path, *options: str) -> dict[str, Any]:
    command = [str(wavecast), "run", str(launch), "--json", "--no-timing", "--jobs=1", "--max-instructions=3000000"]
    result = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1, 2):
        raise SystemExit(f"{launch} crashed with {options}:\n{result.stderr}")
    report: dict[str, Any] = json.loads(result.stdout)
    return report


def schedules(target: str, orders: int) -> Iterator[list[str]]:
    alone = [["dscnt"], ["tensorcnt", "asynccnt"]] if target == "gfx1250" else [["lgkmcnt"], ["vmcnt"]]
    for seed in range(orders):
        for late in (["all"], [], *alone):
            yield [f"--wave-order={seed}", *(f"--late={counter}" for counter in late)]


def goes_wrong(wavecast: Path, launch: Path, target: str, orders: int) -> bool:
    reports = (run(wavecast, launch, "--no-check", *schedule) for schedule in schedules(target, orders))
    return any(report["findings"] or report["outputs_match"] is False for report in reports)


def compiled(path: Path, launch: dict[str, Any], wavecast: Path) -> str:
    """The assembly of a launch's HIP source, which wavecast leaves in its cache."""
    with tempfile.TemporaryDirectory() as cache:
        defines = [f"-D{name}={value}" for name, value in launch.get("params", {}).items() if isinstance(value, int)]
        command = [str(wavecast), "predict", str(path), "--arch", launch["arch"], *defines]
        subprocess.run(command, env=os.environ | {"WAVECAST_CACHE": cache}, capture_output=True, check=True)
        return next(Path(cache).glob("*/*.s")).read_text()


def cases(path: Path, options: argparse.Namespace) -> Iterator[tuple[str, dict[str, Any], str]]:
    """A name, the launch and its assembly, for each machine that the file names."""
    launch = yaml.safe_load(path.read_text())
    if (path.parent / "finding.txt").exists() or "launches" in launch:
        return
    if not launch["kernel"].endswith(".hip"):
        yield path.parent.name, launch, (path.parent / launch["kernel"]).read_text()
        return
    for name, most in (limit.split("=") for limit in options.at_most):
        if isinstance(launch.get("params", {}).get(name), int):
            launch["params"][name] = min(launch["params"][name], int(most))
    for arch in launch.get("archs") or ([launch["arch"]] if "arch" in launch else TARGETS):
        variant = launch | {"arch": arch}
        yield f"{path.stem}-{arch}", variant, compiled(path, variant, options.wavecast)


def try_file(path: Path, folder: Path, options: argparse.Namespace) -> Iterator[Verdict]:
    for name, launch, assembly in cases(path, options):
        yield from try_case(name, relocated(launch, path), assembly.splitlines(), folder, options)


def relocated(launch: dict[str, Any], path: Path) -> dict[str, Any]:
    for argument in launch["args"]:
        for key in ("file", "expect"):
            if isinstance(argument.get(key), str) and argument[key].endswith(".npy"):
                argument[key] = str((path.parent / argument[key]).resolve())
    return launch


def try_case(
    name: str, launch: dict[str, Any], lines: list[str], folder: Path, options: argparse.Namespace
) -> Iterator[Verdict]:
    copy, kernel = folder / "launch.yaml", folder / "kernel.s"
    copy.write_text(yaml.safe_dump(launch | {"kernel": kernel.name}, sort_keys=False))
    kernel.write_text("\n".join(lines))
    if run(options.wavecast, copy)["findings"] or goes_wrong(options.wavecast, copy, launch["arch"], 1):
        raise SystemExit(f"{name} is wrong before any mutation")

    chosen = list(mutants(lines))
    random.Random(name).shuffle(chosen)
    for changes in chosen[: options.per_case]:
        kernel.write_text("\n".join(changes.get(index, line) for index, line in enumerate(lines)))
        checked = run(options.wavecast, copy)
        if "error" in checked:  # the count no longer fits its field
            continue
        first = min(changes)
        flagged = bool(checked["findings"])
        harmful = (
            None if flagged and options.quick else goes_wrong(options.wavecast, copy, launch["arch"], options.orders)
        )
        yield Verdict(name, first + 1, lines[first].strip(), changes[first], flagged, harmful)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", nargs="+", type=Path, help="launch files of one assembly or HIP kernel each")
    parser.add_argument("--wavecast", type=Path, default=ROOT / "build/wavecast")
    parser.add_argument("--per-case", type=int, help="try only a seeded sample of each kernel's mutants")
    parser.add_argument("--at-most", action="append", default=[], metavar="NAME=N", help="cap a parameter")
    parser.add_argument("--orders", type=int, default=3, help="wave orders to try with each choice of late counters")
    parser.add_argument("--quick", action="store_true", help="look for harm only in mutants that are not flagged")
    parser.add_argument("--json", action="store_true", help="print every mutant's verdict")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [verdict for path in options.launches for verdict in try_file(path, Path(folder), options)]
    missed = [verdict for verdict in verdicts if verdict.harmful and not verdict.flagged]
    if options.json:
        print(json.dumps([asdict(verdict) for verdict in verdicts], indent=2))
    else:
        harm = {True: "harmful", False: "no harm seen", None: "harm not tried"}
        classes = Counter(f"{harm[v.harmful]}, {'flagged' if v.flagged else 'not flagged'}" for v in verdicts)
        for label, count in sorted(classes.items()):
            print(f"{count:6}  {label}")
        for verdict in missed:
            print(f"missed: {verdict.case}:{verdict.line}: {verdict.before} -> {verdict.after or 'deleted'}")
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
