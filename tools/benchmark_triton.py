#!/usr/bin/env python3
"""Time what a small Triton launch costs beyond the simulation itself. It needs wavecast's package, Triton and torch."""

from __future__ import annotations

import statistics
import time

import torch
import triton
import triton.language as tl

from wavecast.triton import simulate

LAUNCHES = 200


def add(x: tl.tensor, y: tl.tensor, z: tl.tensor, n: tl.tensor) -> None:
    i = tl.arange(0, 1024)
    tl.store(z + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def main() -> None:
    kernel = triton.jit(add, do_not_specialize=["n"])
    with simulate("gfx950", jobs=1) as gpu:
        x, y, z = (torch.rand(1024, device="cuda") for _ in range(3))
        kernel[(1,)](x, y, z, 1024)
        for label, sizes in (("the same launch", [1024] * LAUNCHES), ("a new size each time", range(1, LAUNCHES))):
            totals, beyond = [], []
            for n in sizes:
                start = time.perf_counter()
                kernel[(1,)](x, y, z, n)
                totals.append(time.perf_counter() - start)
                assert gpu.last is not None
                stats = gpu.last.report.stats
                simulating = stats.execute_seconds + (stats.predict_seconds if gpu.last.count == 1 else 0)
                beyond.append(totals[-1] - simulating)
            total, extra = (1e3 * statistics.median(times) for times in (totals, beyond))
            print(f"{label}: {total:.2f} ms, of which {extra:.2f} ms beyond executing and predicting")


if __name__ == "__main__":
    main()
