#!/usr/bin/env python3
"""Write a fuzz target's first inputs into a folder: tests/fuzz's own, and more made from the tests' samples."""

import argparse
import importlib.util
import io
import json
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
from list_mnemonics import ASSEMBLED, llvm_tool, samples

ROOT = Path(__file__).resolve().parents[1]
TESTS = ROOT / "tests"
Inputs = Iterator[str | bytes]


def kernels() -> Iterator[tuple[str, str]]:
    for path in sorted(TESTS.glob("corpus/*/kernel.amdgcn")):
        yield path.parent.name.split("-")[-1], path.read_text()


def instruction_groups(size: int) -> Iterator[tuple[str, str]]:
    """Every mnemonic of every target, and every one that compilers use as they use it."""
    for target in ASSEMBLED:
        lines = list(dict.fromkeys(text for _, text in samples(target).values()))
        compiled = [
            line for own, text in kernels() if own == target for line in re.findall(r"^\t([a-z][^;\n]*)", text, re.M)
        ]
        lines += {(line.split()[0], len(line.split())): line for line in compiled}.values()
        random.Random(0).shuffle(lines)
        for first in range(0, len(lines), size):
            yield target, "\n".join(lines[first : first + size]) + "\n"


def shortened(text: str) -> str:
    """Without the debug sections, and with only the start and end of the code."""
    code, _, rest = text.partition("s_endpgm")
    start = re.sub(r"\.LBB\w+$", "0", "\n".join(code.splitlines()[:50]), flags=re.M)
    metadata = rest[rest.index("\t.amdgpu_metadata") :]
    descriptor = rest[rest.index(".section") : rest.index(".end_amdhsa_kernel")]
    return f"{start}\ns_endpgm\n{descriptor}.end_amdhsa_kernel\n{metadata}"


def executor() -> Inputs:
    return (f"{target}\n{lines}" for target, lines in instruction_groups(6))


def assembly() -> Inputs:
    yield from (shortened(text) for _, text in kernels())
    fields = ".amdhsa_next_free_vgpr 256\n.amdhsa_next_free_sgpr 96\n.amdhsa_accum_offset 128\n"
    for target, lines in instruction_groups(12):
        yield f'.amdgcn_target "{target}"\nk:\n{lines}.amdhsa_kernel k\n{fields}.end_amdhsa_kernel\n'


def metadata() -> Inputs:
    yield from (text.partition(".amdgpu_metadata")[2].partition(".end_amdgpu")[0] for _, text in kernels())
    source = 'extern "C" [[gnu::global]] void k(int** x) { [[gnu::device]] static int a, *b = &a; *x = b++; }'
    compiler = [llvm_tool("clang"), "-xhip", "-O2", "-nogpuinc", "-nogpulib", "--offload-arch=gfx950"]
    device = ["--cuda-device-only", "--offload-arch=gfx1250"]
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder) / "k.hip", Path(folder) / "k.out"
        path.write_text(
            "struct dim3 { unsigned x, y, z; };\n"
            'extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);\n'
            + re.sub(r"\[\[gnu::(\w+)]]", r"__attribute__((\1))", source)
        )
        for flags in (["--cuda-device-only", "--no-gpu-bundle-output"], device, [*device, "--offload-compress"], []):
            subprocess.run([*compiler, *flags, "-c", path, "-o", output], check=True)
            yield output.read_bytes()


def npy() -> Inputs:
    for dtype in ("<f2", ">f4", "<f8", "|u1", ">i8", "?", "V2"):
        for version, order, shape in (((1, 0), "C", (2, 3)), ((2, 0), "F", (3, 1, 2)), ((3, 0), "C", ())):
            file = io.BytesIO()
            array = np.zeros(shape, dtype)
            np.lib.format.write_array(file, array.T if order == "F" else array, version)
            yield file.getvalue()
    for save in (np.savez, np.savez_compressed):
        file = io.BytesIO()
        save(file, x=np.eye(3), y=np.arange(2))
        yield file.getvalue()
    yield safetensors.numpy.save({"x": np.eye(3), "y": np.arange(2)})
    if importlib.util.find_spec("torch"):
        import torch

        torch.serialization.set_crc32_options(False)  # or no change to the pickle would reach its reader
        view = torch.eye(3)[1:].t()
        for value in (view, {"x": torch.nn.Parameter(view), "y": [1.5, (view.to(torch.float8_e5m2),)]}):
            for protocol in (2, 4):
                file = io.BytesIO()
                torch.save(value, file, pickle_protocol=protocol)
                yield file.getvalue()


def layout() -> Inputs:
    shared = ("", "SwizzledSharedLayout(8, 1, 8, [1, 0])", "with_identity_for([[32, 4]], {shape}, [1, 0])")
    rows = [json.loads(line) for path in sorted(TESTS.glob("oracles/*.jsonl")) for line in path.open()]
    for i, row in enumerate(rows):
        lds = shared[i % 3].format(shape=row["shape"]) if len(row["shape"]) == 2 else ""
        view = ("", " text", " svg", " suggest")[i % 4] if np.prod(row["shape"]) <= 1024 else ""
        yield f"{row['layout']}\n{'x'.join(map(str, row['shape']))}\n{row['arch']}{view}\nf16\n{lds}\n"


def csv() -> Inputs:
    for path in sorted(TESTS.glob("measurement/samples/*.csv")):
        text = "\n".join(path.read_text().splitlines()[:4])
        yield from (text, text.replace(",", ";").replace(".", ","), "A title\r\n" + text.replace(",", "\t"))


SOURCES: dict[str, Callable[[], Inputs]] = {
    source.__name__: source for source in (executor, assembly, metadata, npy, layout, csv)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=SOURCES)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for path in TESTS.glob(f"fuzz/*/{arguments.target}/*"):
        shutil.copy(path, arguments.folder)
    for i, contents in enumerate(SOURCES[arguments.target]()):
        (arguments.folder / f"sample{i}").write_bytes(contents.encode() if isinstance(contents, str) else contents)


if __name__ == "__main__":
    main()
