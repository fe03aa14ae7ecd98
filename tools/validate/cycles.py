#!/usr/bin/env python3
"""Compare the timing model with published micro-benchmarks, rewritten here as a few lines of assembly each."""

import argparse
import csv
import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from replay import Json, Row, Wavecast, default_wavecast

# A data set, the case, the predicted figure and the measured one.
Figure = tuple[str, str, float, float]

LINE_BYTES = 128
STREAM_ELEMENTS = 2**28
# The arrays that each stream kernel reads, and whether it writes one.
STREAMS = {"init": (0, True), "read": (1, False), "scale": (1, True), "triad": (2, True)}
# From ROCm/gfx950-gluon-tutorials: cycles per ds_read_b128 with one wave and with four, by bank conflict.
LDS_CYCLES = {"1": (8, 16), "2": (8, 32), "4": (16, 64), "8": (32, 128), "unaligned": (64, 256)}
# From AMD's blog on the MI450's LDS: four waves of 32 reads, by the distance between the pairs' data.
PARTITION_CYCLES = {16384: 323, 65536: 196}
# From lijinpei-amd/gfx950-fetch-align-demo: a loop of 64 packed multiplies, by its offset from a fetch boundary.
FETCH_CYCLES = {0: 288, 4: 352}


def predict(wavecast: Wavecast, target: str, body: str, buffer_bytes: int = 4, **launch: int) -> Json:
    """Runs `body` with the address of a buffer of zeros in s[8:9]."""
    is_new = target == "gfx1250"
    text = f""".p2align 8
k:
s_load_dwordx2 s[8:9], s[0:1], 0
{"s_wait_kmcnt 0" if is_new else "s_waitcnt lgkmcnt(0)"}
{body}
s_endpgm
.rodata
.amdhsa_kernel k
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_next_free_vgpr 16
.amdhsa_next_free_sgpr 32
{"" if is_new else ".amdhsa_accum_offset 16"}
.end_amdhsa_kernel
"""
    arguments = [{"dtype": "u8", "shape": [buffer_bytes], "fill": 0}]
    return wavecast.timing(
        {"kernel": "k.s", "arch": target, "grid": 1, "args": arguments, **launch}, {"k.s": text.encode()}
    )


def cycles_per_turn(wavecast: Wavecast, target: str, setup: str, body: str, turns: int = 20, **launch: int) -> float:
    """From the difference between two lengths of a loop, which leaves out the launch and the cold caches."""
    loop = f"{setup}\nagain:\n{body}\ns_sub_u32 s20, s20, 1\ns_cmp_lg_u32 s20, 0\ns_cbranch_scc1 again"
    short, long = (predict(wavecast, target, f"s_mov_b32 s20, {n}\n{loop}", **launch) for n in (turns, 2 * turns))
    return float(long["cycles"] - short["cycles"]) / turns


def lds_figures(wavecast: Wavecast) -> Iterator[Figure]:
    for ways, measured in LDS_CYCLES.items():
        stride, start = (16, 4) if ways == "unaligned" else (16 * int(ways), 0)
        setup = f"v_and_b32 v1, 63, v0\nv_mul_u32_u24 v1, {stride}, v1"
        body = f"ds_read_b128 v[4:7], v1 offset:{start}\n" * 64
        for waves, cycles in zip((1, 4), measured, strict=True):
            turn = cycles_per_turn(wavecast, "gfx950", setup, body, block=64 * waves, dynamic_lds=65536)
            yield "lds", f"conflict {ways}, {waves} wave(s)", turn / 64, cycles


def partition_figures(wavecast: Wavecast) -> Iterator[Figure]:
    body = "ds_load_b128 v[4:7], v1\n" * 32 + "s_wait_dscnt 0\ns_barrier_signal -1\ns_barrier_wait -1"
    for step, cycles in PARTITION_CYCLES.items():
        setup = f"v_and_b32 v1, 31, v0\nv_bfe_u32 v2, v0, 5, 1\nv_mul_u32_u24 v2, {step}, v2\n"
        setup += "v_lshl_add_u32 v1, v1, 4, v2"
        turn = cycles_per_turn(wavecast, "gfx1250", setup, f"{body}\n" * 8, block=128, dynamic_lds=131072)
        yield "partitions", f"pairs {step} bytes apart", turn / 8, cycles


def fetch_figures(wavecast: Wavecast) -> Iterator[Figure]:
    for offset, cycles in FETCH_CYCLES.items():
        setup = ".p2align 5\n" + "s_nop 0\n" * (offset // 4)
        turn = cycles_per_turn(wavecast, "gfx950", setup, "v_pk_mul_f32 v[2:3], v[4:5], v[6:7]\n" * 64, block=64)
        yield "fetch", f"offset {offset}", turn, cycles


def latency_figure(wavecast: Wavecast, row: Row) -> Figure:
    """Each load adds its zero to the next address. One turn of the loop goes once through the footprint."""
    unrolled = 16
    steps = max(1, round(float(row["x"]) * 1024 / LINE_BYTES / unrolled))
    hop = "global_load_dword v2, v1, s[8:9]\ns_waitcnt vmcnt(0)\nv_add3_u32 v1, v1, v2, s21\n" * unrolled
    body = f"v_mov_b32 v1, 0\ns_mov_b32 s22, {steps}\nhop:\n{hop}"
    body += "s_sub_u32 s22, s22, 1\ns_cmp_lg_u32 s22, 0\ns_cbranch_scc1 hop"
    setup, hops = f"s_mov_b32 s21, {LINE_BYTES}", steps * unrolled
    turn = cycles_per_turn(wavecast, "gfx942", setup, body, turns=1, buffer_bytes=hops * LINE_BYTES, block=1)
    return "latency", f"{row['x']} KiB", turn / hops, float(row["value"])


def stream_figure(wavecast: Wavecast, row: Row) -> Figure:
    """One double for each thread and array. LDS limits the workgroups on a compute unit."""
    reads, writes = STREAMS[row["kernel"]]
    threads, resident = int(row["x"]), int(row["other"].removeprefix("workgroups_per_cu="))
    array_bytes = 8 * STREAM_ELEMENTS
    next_array = f"s_add_u32 s8, s8, {array_bytes}\ns_addc_u32 s9, s9, 0\n"
    body = f"s_mul_i32 s4, s2, {threads}\nv_add_lshl_u32 v1, v0, s4, 3\n"
    body += f"global_load_dwordx2 v[2:3], v1, s[8:9]\n{next_array}" * reads + "s_waitcnt vmcnt(0)\n"
    body += "global_store_dwordx2 v1, v[2:3], s[8:9]" * writes
    total = (reads + writes) * array_bytes
    launch = {"grid": STREAM_ELEMENTS // threads, "block": threads, "dynamic_lds": 65536 // resident}
    rate = total / predict(wavecast, "gfx942", body, total, **launch)["microseconds"] / 1000
    return "stream", f"{row['kernel']}, {resident} x {threads} threads", rate, float(row["value"])


def curve_figures(wavecast: Wavecast, curves: Path, most_kib: float) -> Iterator[Figure]:
    with curves.open(newline="") as table:
        for row in csv.DictReader(table):
            if row["benchmark"] == "gpu-latency" and float(row["x"]) <= most_kib:
                yield latency_figure(wavecast, row)
            elif row["benchmark"] == "gpu-stream":
                yield stream_figure(wavecast, row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", type=Path, metavar="FILE.csv", help="add the MI300X latency and stream sweeps")
    parser.add_argument("--most-kib", type=float, default=16384, help="the largest footprint of a pointer chase")
    parser.add_argument("--wavecast", type=Path, default=default_wavecast(), help="default: $WAVECAST, or the build's")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a machine number")
    parser.add_argument("--json", action="store_true", help="print one JSON document in place of the table")
    options = parser.parse_args()
    wavecast = Wavecast(options.wavecast.resolve(), tuple(options.set))
    figures = [*lds_figures(wavecast), *partition_figures(wavecast), *fetch_figures(wavecast)]
    if options.curves:
        figures += curve_figures(wavecast, options.curves, options.most_kib)
    if options.json:
        keys = ("data_set", "case", "predicted", "measured")
        print(json.dumps({"rows": [dict(zip(keys, figure, strict=True)) for figure in figures]}, indent=1))
        return
    errors: dict[str, list[float]] = {}
    for data_set, case, predicted, measured in figures:
        errors.setdefault(data_set, []).append(abs(predicted / measured - 1))
        print(f"{data_set:11}{case:32}{predicted:9.1f}{measured:9.1f}{predicted / measured - 1:+8.1%}")
    for data_set, each in errors.items():
        print(f"{data_set}: {len(each)} cases, mean error {statistics.mean(each):.1%}, worst {max(each):.1%}")


if __name__ == "__main__":
    main()
