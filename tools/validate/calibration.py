#!/usr/bin/env python3
"""Test `wavecast calibrate`: on a simulated machine whose numbers are known, or on part of the MI300X curves."""

import argparse
import csv
import json
import random
import statistics
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from curves import BENCHMARKS, LINE_BYTES, MACHINE
from replay import Json, Row, Wavecast, add_shared_options, answer_of, wavecast_of

TOLERANCE = 0.05
SHARES = ("hbm.efficiency", "matrix.valu_blocked_share", "matrix.wide_valu_blocked_share")
# What the curves can bear on. Each further key costs two more predictions of every point for each step.
CURVE_KEYS = (
    "hbm.efficiency,vector_memory.loaded_latency,memory_cache.bytes_per_cycle,l2.latency,dispatch.workgroup_cycles"
)
LONGEST_CHASE_KIB = 16384


def ask(wavecast: Wavecast, *words: object) -> Json:
    return answer_of([str(wavecast.program), *map(str, words)])


def altered(key: str, text: str, generator: random.Random) -> float | None:
    """10% to 30% away, or one step for a small integer. Lane groups and sizes are left to the tests."""
    if ".lane_groups." in key or key.endswith((".line_bytes", ".entries")):
        return None
    old = float(text)
    if old == 0:
        return generator.randint(100, 300) if key.endswith("latency") else 1
    up = generator.random() < 0.5 and (key not in SHARES or old < 0.75)
    new = old * (1 + generator.uniform(0.1, 0.3) * (1 if up else -1))
    if not old.is_integer() or key in SHARES or key.endswith(("waves_per_cycle", "fetch_bytes_per_cycle")):
        return round(new, 4)
    return round(new) if round(new) != old else max(1, old + (1 if up or old == 1 else -1))


def recover(wavecast: Wavecast, target: str, seed: int, rounds: int, only: str, folder: Path) -> Json:
    """Alters every number that the suite depends on, or those that start with one of `only`, all at once."""
    generator = random.Random(seed)
    depends = {
        key for one in ask(wavecast, "calibrate", "--list", "--arch", target)["benchmarks"] for key in one["depends"]
    }
    keys = wavecast.machine(target)["keys"]
    truth = {
        key: value
        for key in sorted(keys)
        if (key in depends or key.startswith("matrix.cycles."))
        and key.startswith(tuple(only.split(",")))
        and (value := altered(key, str(keys[key]["value"]), generator)) is not None
    }
    (folder / "truth.yaml").write_text(json.dumps({"extends": target, **truth}))
    options = ("--noise=2", f"--seed={seed}", f"--rounds={rounds}", "--jobs=1", "--fit", only)
    result = ask(wavecast, "calibrate", "--simulate", folder / "truth.yaml", "--output", folder / "fit.yaml", *options)
    numbers = [
        one | {"truth": truth[one["key"]], "error": one["after"] / truth[one["key"]] - 1}
        for one in result["parameters"]
        if one["key"] in truth
    ]
    kept = {name: result[name] for name in ("before", "after", "unfixed", "not_measured")}
    return {"target": target, "seed": seed, "numbers": numbers, "launches": len(result["launches"]), **kept}


def print_recovery(result: Json) -> None:
    before, after = (result[when]["mean_error_percent"] for when in ("before", "after"))
    print(f"{result['target']}, seed {result['seed']}: {result['launches']} launches, {before:.1f}% to {after:.1f}%")
    for status in ("fitted", "rough", "at-least", "at-most"):
        errors = [abs(one["error"]) for one in result["numbers"] if one["status"] == status]
        if errors:
            close = sum(error <= TOLERANCE for error in errors)
            print(f"  {status}: {close} of {len(errors)} within {TOLERANCE:.0%}, worst {max(errors):.1%}")
    for one in result["numbers"]:
        if abs(one["error"]) > TOLERANCE:
            print(f"    {one['key']}: {one['after']} for {one['truth']} ({one['status']})")
    for one in result["unfixed"]:
        print(f"  unfixed: {one['key']} ({one['reason']})")


@dataclass(frozen=True)
class Recorder(Wavecast):
    """Keeps each launch that a curve's replay predicts, with its report."""

    seen: list[tuple[Json, dict[str, bytes], Json]] = field(default_factory=list)

    def report(self, command: str, launch: Json, files: dict[str, bytes], *options: str) -> Json:
        answer = super().report(command, launch, files, *options)
        self.seen.append((launch, files, answer))
        return answer


def measurement(launch: str, parameters: list[str], kernel: Json, microseconds: float) -> Json:
    device = {"name": "AMD Instinct MI300X", "target": "gfx942"}
    head = {"format": "wavecast measurement", "version": 1, "device": device}
    return head | {"launch": launch, "parameters": parameters, "kernels": [kernel], "samples_us": [microseconds]}


def stream_point(wavecast: Wavecast, row: Row, path: Path) -> Json:
    recorder = Recorder(wavecast.program)
    figure = BENCHMARKS[row["benchmark"]](recorder, row)
    ((launch, files, answer),) = recorder.seen
    for name, contents in (files | {path.name: json.dumps(launch).encode()}).items():
        (path.parent / name).write_bytes(contents)
    kernel = {"name": launch["entry"], "dynamic_lds": launch["dynamic_lds"]} | {k: answer[k] for k in ("grid", "block")}
    return measurement(str(path), [], kernel, answer["timing"]["microseconds"] * figure.predicted / figure.measured)


def chase_point(wavecast: Wavecast, row: Row) -> Json:
    """The source gives the time of a hop. That of the launch and of the first pass, which it lacks, is the model's."""
    turns, hops_per_turn = 2048, 8
    footprint = round(float(row["x"]) * 1024 / LINE_BYTES) * LINE_BYTES
    sizes = ["SOURCE=memory.hip", "ENTRY=warm_chase", f"FOOTPRINT={footprint}", f"STRIDE={LINE_BYTES}"]
    start = ask(wavecast, "predict", "calibration", "--arch", MACHINE, "-DTURNS=0", *(f"-D{size}" for size in sizes))
    mhz = float(row["other"].split(";")[0].removeprefix("clock_mhz="))
    time = start["timing"]["microseconds"] + turns * hops_per_turn * float(row["value"]) / mhz
    kernel = {"name": "warm_chase", "grid": start["grid"], "block": start["block"]}
    return measurement("calibration", [*sizes, f"TURNS={turns}"], kernel, time)


def hold_out(wavecast: Wavecast, curves: Path, every: int, folder: Path) -> Json:
    """Fits one point in `every`, and scores those half way between."""
    with curves.open(newline="") as table:
        rows = [
            row
            for row in csv.DictReader(table)
            if row["benchmark"].endswith("stream")
            or (row["benchmark"] == "gpu-latency" and float(row["x"]) <= LONGEST_CHASE_KIB)
        ]
    names = {}
    for number, row in enumerate(rows):
        if number % (every // 2) != 0:
            continue
        is_chase = row["benchmark"] == "gpu-latency"
        point = chase_point(wavecast, row) if is_chase else stream_point(wavecast, row, folder / f"{number}.yaml")
        path = folder / ("unseen" if number % every else "seen") / f"{number}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(point))
        names[str(path)] = row["benchmark"]
    fitted = folder / "fit.yaml"
    fit = ask(wavecast, "calibrate", folder / "seen", "--arch", MACHINE, "--fit", CURVE_KEYS, "-o", fitted, "--jobs=1")
    unseen: dict[str, dict[str, list[float]]] = {}
    for when, arch in (("before", MACHINE), ("after", fitted)):
        for one in ask(wavecast, "compare", "--measured", folder / "unseen", "--arch", arch)["launches"]:
            for name in (names[one["files"][0]], "all"):
                unseen.setdefault(name, {}).setdefault(when, []).append(abs(one["error_percent"]))
    return {"fit": fit, "unseen": unseen}


def print_held_out(result: Json) -> None:
    fit = result["fit"]
    for one in fit["parameters"]:
        print(f"{one['key']:32}{one['before']:10g}{one['after']:10g}  {one['status']}")
    before, after = (fit[when]["mean_error_percent"] for when in ("before", "after"))
    print(f"seen: {len(fit['launches'])} points, mean error {before:.1f}% to {after:.1f}%")
    for name, errors in sorted(result["unseen"].items()):
        before, after = (statistics.mean(errors[when]) for when in ("before", "after"))
        print(f"unseen, {name}: {len(errors['after'])} points, mean error {before:.1f}% to {after:.1f}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--recover", metavar="TARGET", help="alter this machine, and fit its times with 2%% noise")
    source.add_argument("--curves", type=Path, metavar="FILE.csv", help="the MI300X latency and stream sweeps")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5, help="measurements of each benchmark")
    parser.add_argument("--fit", default="", metavar="KEY,...", help="alter and fit only these keys or sections")
    parser.add_argument("--every", type=int, default=16, choices=(2, 4, 8, 16), help="fit one point in so many")
    add_shared_options(parser)
    options = parser.parse_args()
    if options.set:
        parser.error("the fit starts from a shipped machine, so --set does not apply")
    wavecast = wavecast_of(parser, options)
    with tempfile.TemporaryDirectory() as folder:
        if options.curves:
            result = hold_out(wavecast, options.curves, options.every, Path(folder))
        else:
            result = recover(wavecast, options.recover, options.seed, options.rounds, options.fit, Path(folder))
    if options.json:
        print(json.dumps(result, indent=1))
    else:
        (print_held_out if options.curves else print_recovery)(result)


if __name__ == "__main__":
    main()
