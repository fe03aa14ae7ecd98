"""ROCm's tools and HIP extensions, inside a simulation."""

import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from wavecast.triton import simulate

SOURCE = Path(__file__).with_name("extension.cu")
HOST = """#include <c10/cuda/CUDAStream.h>
extern "C" cudaStream_t current_stream() { return at::cuda::getCurrentCUDAStream(); }
"""


def ask(tool, *words):
    """By its real path, as aiter does."""
    return subprocess.check_output([os.path.realpath(shutil.which(tool)), *words], text=True)


def test_tools_describe_the_simulated_machine():
    before = dict(os.environ)
    with simulate("mi300x", settings={"chip.cus_per_xcd": 10}, devices=2):
        host, *gpus = re.split(r"Agent \d+", ask("rocminfo"))[1:]
        assert re.search(r"Device Type: +CPU", host) and len(gpus) == 2
        for row in ("Name: +gfx942 ", "Compute Unit: +80 ", r"Wavefront Size: +64\(0x40\)", r"Size: +64\(0x40\) KB"):
            assert all(re.search(row, gpu) for gpu in gpus)
        with simulate("gfx1250"):
            assert ask("amdgpu-arch") == "gfx1250\n"
        assert ask("offload-arch") == ask("rocm_agent_enumerator") == "gfx942\n" * 2
        assert ask("hipconfig", "--rocmpath") == os.environ["ROCM_PATH"]
    assert os.environ == before


def test_tools_that_cannot_compile_stop_nothing_else(monkeypatch, tmp_path):
    monkeypatch.setenv("WAVECAST_LLVM", str(tmp_path))
    with simulate("gfx950"):
        assert "gfx950" in ask("rocminfo") and "gfx950" in ask("rocm-smi")
        assert "this needs clang" in subprocess.run(["hipcc"], capture_output=True, text=True, check=False).stderr


def test_an_extension_runs_beside_torch(gpu, tmp_path, capfd):
    torch = pytest.importorskip("torch")
    from torch.utils.cpp_extension import load_inline

    options = {"is_python_module": False, "no_implicit_headers": True, "build_directory": str(tmp_path)}
    library = ctypes.CDLL(load_inline("extension", HOST, SOURCE.read_text(), **options))

    def call(name, *values):
        numbers = (value.data_ptr() if torch.is_tensor(value) else value for value in values)
        return getattr(library, name)(*map(ctypes.c_int64, numbers))

    def take_finding():
        (finding,) = gpu.findings
        gpu.forget()
        place = finding.locations[0]
        return finding, Path(place.file).read_text().splitlines()[place.line - 1]

    x, y = torch.arange(64.0, device="cuda"), torch.empty(64, device="cuda")
    assert call("set_factor", 3) == call("run_scale", x, y, 64, 64) == 0
    assert torch.equal(y, 3 * x) and gpu.last.report.timing.microseconds > 0 and gpu.last.file == __file__

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        call("run_scale", x, y, 64, 64)
    assert call("set_factor", 5) == 0 and call("count_launches") == 1
    graph.replay()
    assert torch.equal(y, 5 * x) and call("count_launches") == 2

    first, second = torch.empty(1, device="cuda"), torch.ones(2, device="cuda")
    assert call("run_scatter", x, first, second) == 0
    assert first.tolist() == [110] and second.tolist() == [111, 0]
    call("run_reverse", y, 63)
    assert torch.equal(y, 10 * x.flip(0)) and call("count_cus") == 256 and not gpu.findings

    call("run_reverse", y, 64)
    finding, line = take_finding()
    assert finding.kind == "out-of-bounds" and "tile" in finding.message and line.endswith("// reverses")
    call("run_scale", x, torch.empty(60, device="cuda"), 64, 64)
    finding, line = take_finding()
    assert finding.kind == "out-of-bounds" and "'y'" in finding.message and line.endswith("// scales")

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        call("run_scale", x, y, 64, 64)
    x.zero_()
    assert [finding.kind for finding in gpu.findings] == ["race"]

    assert call("run_scale", x, y, 64, 2048) != 0 and call("make_graph") != 0
    told = capfd.readouterr().err
    assert "2048 threads" in told and "does not simulate hipGraphCreate" in told
