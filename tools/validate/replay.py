"""What the validation scripts share: files from a clone, calls of wavecast, and the error of a set of rows."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

Row = dict[str, str]
Json = dict[str, Any]


class ReplayError(Exception):
    """One row cannot be replayed."""


@dataclass(frozen=True)
class Clone:
    """A git repository, bare or not. Only its history is read."""

    path: Path

    def read(self, commit: str, name: str) -> bytes:
        command = ["git", "-C", str(self.path), "cat-file", "blob", "--end-of-options", f"{commit}:{name}"]
        result = subprocess.run(command, capture_output=True, check=False)
        if result.returncode != 0:
            raise ReplayError(f"cannot read {commit}:{name}: {result.stderr.decode(errors='replace').strip()}")
        return result.stdout


def default_wavecast() -> Path:
    built = ROOT / "build/wavecast"
    return Path(os.environ.get("WAVECAST") or (built if built.exists() else shutil.which("wavecast") or built))


@dataclass(frozen=True)
class Wavecast:
    program: Path
    settings: tuple[str, ...] = ()

    def report(self, command: str, launch: Json, files: dict[str, bytes], *options: str) -> Json:
        """Runs one command on a launch, with `files` beside it."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for file, contents in {**files, "launch.yaml": json.dumps(launch).encode()}.items():
                (folder / file).write_bytes(contents)
            words = [str(self.program), command, str(folder / "launch.yaml"), "--json", *options]
            words += [f"--set={setting}" for setting in self.settings]
            result = subprocess.run(words, capture_output=True, text=True, check=False)
        if not result.stdout:
            raise ReplayError(f"wavecast ended with status {result.returncode}: {result.stderr.strip()}")
        report: Json = json.loads(result.stdout)
        if "error" in report:
            raise ReplayError(str(report["error"]))
        return report

    def timing(self, launch: Json, files: dict[str, bytes]) -> Json:
        report = self.report("predict", launch, files)
        if report["timing"] is None:
            raise ReplayError("; ".join(finding["message"] for finding in report["findings"]))
        timing: Json = report["timing"]
        return timing


def relative_error(result: Json) -> float:
    """A row that failed is wholly wrong."""
    return 1.0 if "error" in result else float(result["predicted_us"] / result["measured_us"] - 1)


def summary(results: list[Json]) -> Json:
    errors = [abs(relative_error(result)) for result in results]
    return {
        "rows": len(errors),
        "failed": sum("error" in result for result in results),
        "mean_error": statistics.mean(errors),
        "median_error": statistics.median(errors),
        "within_25_percent": sum(error <= 0.25 for error in errors) / len(errors),
    }
