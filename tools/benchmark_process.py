"""What one run of a command costs."""

import os
import resource
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    output: str
    seconds: float
    cpu_seconds: float  # includes clang's, and holds on a loaded machine, where the wall time does not
    peak_megabytes: float


def measure(*words: object, cache: Path | None = None, statuses: Sequence[int] = (0,)) -> Cost:
    # GNU time reports the peak of the command alone; a child forked from here would inherit this process's.
    command = ["/usr/bin/time", "--format=%M", *map(str, words)]
    environment = os.environ | ({"WAVECAST_CACHE": str(cache)} if cache else {})
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if result.returncode not in statuses:
        raise SystemExit(f"{' '.join(command[2:])[:500]} failed:\n{result.stderr}{result.stdout[:2000]}")
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(result.stdout, seconds, cpu_seconds, int(result.stderr.split()[-1]) / 1024)
