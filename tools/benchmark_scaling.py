"""Each command at a usual size and at ten times that, for `benchmark.py --scaling`."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from benchmark_process import Cost, measure

GROWTH = 10
Words = list[object]

DESCRIPTOR = {
    "user_sgpr_kernarg_segment_ptr": 1,
    "kernarg_size": 16,
    "group_segment_fixed_size": 1024,
    "next_free_vgpr": 32,
    "next_free_sgpr": 16,
    "accum_offset": 32,
}
# Ten instructions with a global load, a trip through LDS and a store.
WORK = """global_load_dword v2, v1, s[4:5]
s_waitcnt vmcnt(0)
v_add_f32 v3, v2, v2
ds_write_b32 v1, v3
ds_read_b32 v4, v1
s_waitcnt lgkmcnt(0)
v_mul_f32 v5, v4, v2
v_max_f32 v6, v5, v3
v_add_f32 v7, v6, v4
global_store_dword v1, v7, s[6:7]
"""


def launch_of(folder: Path, body: str, launches: int = 1) -> Path:
    directives = "".join(f".amdhsa_{name} {value}\n" for name, value in DESCRIPTOR.items())
    (folder / "k.s").write_text(
        '.amdgcn_target "amdgcn-amd-amdhsa--gfx950"\n.text\n.globl k\n.p2align 8\n.type k,@function\nk:\n'
        '.file 1 "." "k.py"\ns_load_dwordx4 s[4:7], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\ns_waitcnt lgkmcnt(0)\n'
        f"{body}s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{directives}.end_amdhsa_kernel\n"
    )
    (folder / "k.py").write_text("x = x + 1\n" * body.count(".loc"))
    launch: dict[str, Any] = {"kernel": "k.s", "arch": "gfx950", "grid": 1, "block": 256}
    launch["buffers"] = [{"name": name, "dtype": "f32", "shape": [256], "fill": "random"} for name in "xy"]
    calls = [{"args": ["x", "y"]} for _ in range(launches)]
    (folder / "launch.yaml").write_text(yaml.safe_dump(launch | (calls[0] if launches == 1 else {"launches": calls})))
    return folder / "launch.yaml"


def lines_of(work: str, instructions: int) -> str:
    return "".join(f".loc 1 {line + 1} 0\n{work}" for line in range(instructions // work.count("\n")))


def straight(folder: Path, instructions: int) -> Words:
    return [launch_of(folder, lines_of(WORK, instructions))]


def racy(folder: Path, findings: int) -> Words:
    """Every line stores what it has loaded without a wait."""
    work = "global_load_dword v2, v1, s[4:5]\nglobal_store_dword v1, v2, s[6:7]\ns_waitcnt vmcnt(0)\n"
    return [launch_of(folder, lines_of(work, 3 * findings))]


def blocks(folder: Path, count: int) -> Words:
    """Each is a short loop with a branch in it. They run last to first, the worst order for an analysis of flow."""

    def block(n: int) -> str:
        return (
            f".Lblock{n}:\n.loc 1 {n + 1} 0\ns_mov_b32 s8, 2\n"
            f".Lloop{n}:\ns_cmp_eq_u32 s8, 1\ns_cbranch_scc1 .Lskip{n}\n"
            f"v_add_f32 v2, 1.0, v2\n.Lskip{n}:\ns_sub_u32 s8, s8, 1\ns_cmp_lg_u32 s8, 0\ns_cbranch_scc1 .Lloop{n}\n"
            f"s_branch {f'.Lblock{n - 1}' if n else '.Lend'}\n"
        )

    # A branch reaches only 128 KiB, so the way to the last block has steps.
    step = 1000
    starts = range(0, count, step)
    groups = (
        f".Lstep{at}:\ns_branch {f'.Lstep{at + step}' if at != starts[-1] else f'.Lblock{count - 1}'}\n"
        + "".join(map(block, range(at, min(at + step, count))))
        for at in starts
    )
    end = ".Lend:\nglobal_store_dword v1, v2, s[6:7]\ns_endpgm\n"
    return [launch_of(folder, f"v_mov_b32 v2, 0\ns_branch .Lstep0\n{end}{''.join(groups)}")]


def many_launches(folder: Path, count: int) -> Words:
    return [launch_of(folder, lines_of(WORK, 100), count)]


def variants(folder: Path, count: int) -> Words:
    latencies = ",".join(str(50 + n) for n in range(count))
    return [launch_of(folder, lines_of(WORK, 100)), f"--set=lds.latency={latencies}", "--fresh"]


def library(kernel: str, parameter: str, *others: str) -> Callable[[Path, int], Words]:
    return lambda folder, size: [kernel, "--arch=gfx950", *(f"-D{word}" for word in (f"{parameter}={size}", *others))]


@dataclass
class Case:
    name: str
    size: int
    words: Callable[[Path, int], Words]
    commands: tuple[str, ...]
    status: int = 0


EVERY_COMMAND = ("inspect", "predict", "run", "run --html")
CASES = (
    Case("grid: softmax, rows", 512, library("softmax", "M"), ("predict", "run", "run --html")),
    Case("grid: layernorm_atomic, rows", 32, library("layernorm_atomic", "M"), ("run",)),
    Case("grid: causal attention, heads", 32, library("attention", "HEADS", "CAUSAL=1"), ("predict",)),
    Case("straight code, instructions", 10_000, straight, EVERY_COMMAND),
    Case("loops and branches, blocks", 1000, blocks, EVERY_COMMAND),
    Case("findings", 1000, racy, ("run --html",), status=1),
    Case("launches in a file", 30, many_launches, ("run",)),
    Case("sweep, variants", 100, variants, ("sweep", "sweep --html")),
)


def _cost(wavecast: Path, case: Case, command: str, size: int, folder: Path, repeats: int) -> Cost:
    name = command.split()[0]
    options = [f"--html={folder / 'page.html'}"] if "--html" in command else []
    words = [name, *case.words(folder, size), *options, *(["--jobs=1"] if name in ("run", "sweep") else [])]
    costs = (measure(wavecast, *words, cache=folder / "cache", statuses=[case.status]) for _ in range(repeats))
    return min(costs, key=lambda cost: cost.cpu_seconds)


def measure_scaling(wavecast: Path, repeats: int, only: str = "") -> Iterator[dict[str, Any]]:
    """Each figure is the best of the repeats. With two or more, that leaves out the compile."""
    with tempfile.TemporaryDirectory() as folder:
        for case in (case for case in CASES if only in case.name):
            for command in case.commands:
                sizes = (case.size, GROWTH * case.size)
                costs = [_cost(wavecast, case, command, size, Path(folder), repeats) for size in sizes]
                yield {
                    "case": case.name,
                    "command": command,
                    "sizes": sizes,
                    "cpu_seconds": [cost.cpu_seconds for cost in costs],
                    "peak_megabytes": [cost.peak_megabytes for cost in costs],
                }


def scaling_row(result: dict[str, Any]) -> str:
    (short, long), (less, more) = result["cpu_seconds"], result["peak_megabytes"]
    return (
        f"{result['case']:32}{result['sizes'][0]:>7}  {result['command']:14}"
        f"{short:6.2f} ->{long:6.2f} CPU s {long / short:5.1f}x {less:6.0f} ->{more:5.0f} MB {more / less:5.1f}x"
    )
