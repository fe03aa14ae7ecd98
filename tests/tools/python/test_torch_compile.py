"""torch.compile makes kernels for the simulated GPU. Eager torch on the CPU is the reference."""

import contextlib
import re
from pathlib import Path

import pytest

import wavecast
from wavecast.triton import summary

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True, scope="module")
def nothing_tuned_yet(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.mktemp("inductor")))
        yield


def gated_norm(x, weight):
    normed = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
    return (torch.nn.functional.silu(normed) * weight).sum(-1)


def test_a_compiled_function_and_its_gradients(gpu):
    host = [torch.randn(shape, generator=torch.Generator().manual_seed(1)) for shape in ((8, 100), (100,))]
    results = []
    for function, device in ((gated_norm, "cpu"), (torch.compile(gated_norm, mode="reduce-overhead"), "cuda")):
        inputs = [tensor.to(device, copy=True).requires_grad_() for tensor in host]
        (result := function(*inputs)).sum().backward()
        results.append([tensor.cpu() for tensor in (result, *(tensor.grad for tensor in inputs))])
    torch.testing.assert_close(*results)
    launches = [record for record in gpu.launches if record.purpose == "run"]
    assert len(launches) >= 2 and not gpu.findings
    assert all(
        record.report.arch == "gfx950" and record.checked == "all" and record.file == __file__ for record in launches
    )


def test_a_finding_names_the_generated_line_and_the_users(gpu):
    def pick(table, rows):
        picked = table[rows]
        return picked + 1

    # Only some releases of Inductor assert an index on ROCm.
    with contextlib.suppress(wavecast.KernelStoppedError):
        torch.compile(pick)(torch.ones(4, 8, device="cuda"), torch.tensor([1, 9], device="cuda"))
    text = summary.to_text(gpu.launches, "gfx950", True, False)
    file, line = re.search(r"FINDING.*\n  at (\S+):(\d+)", text).groups()
    assert re.search(r"tl.load\(in_ptr1|device_assert", Path(file).read_text().splitlines()[int(line) - 1])
    assert f"compiled from {__file__}:{pick.__code__.co_firstlineno + 1} (index)" in text


def test_tuning_chooses_the_least_predicted_time(gpu):
    options = {"coordinate_descent_tuning": True}
    x = torch.randn(4, 64, device="cuda")
    torch.testing.assert_close(torch.compile(lambda x: x.sum(1), options=options)(x), x.sum(1))
    tried = [record.report.timing.microseconds for record in gpu.launches if record.purpose == "autotune"]
    assert len(set(tried)) > 1 and gpu.last.purpose == "run" and gpu.last.report.timing.microseconds == min(tried)


def test_equal_code_in_another_place_has_its_own_lines(gpu):
    def first(x):
        return x.cos()

    def second(x):
        return x.cos()

    for function in (first, second):
        torch.compile(function)(torch.ones(4, device="cuda"))
        assert [origin["line"] for origin in gpu.last.origins] == [function.__code__.co_firstlineno + 1]
