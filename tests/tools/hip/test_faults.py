"""The checks across launches, and between the host and the GPU."""

import re
from pathlib import Path

import pytest

from harness.hip_programs import cases_of, passes, run_case

SOURCE = Path(__file__).with_name("faults.hip")
TWO_GPUS = ("--devices", "2")


def expectation(case):
    lines = SOURCE.read_text().splitlines()
    for number in range(lines.index(f"CASE({case}) {{"), len(lines)):
        if marked := re.search(r";  // ([a-z-]+): (.*)", lines[number]):
            return marked[1], marked[2], number + 1
    raise AssertionError(f"{case} has no marked line")


@pytest.mark.parametrize("case", cases_of(SOURCE))
def test_a_fault_is_found_at_its_host_line(case):
    kind, words, line = expectation(case)
    report = run_case(SOURCE, case, "wrong", options=TWO_GPUS if "peer" in case or "gpu" in case else ())
    assert report["status"] == 1
    assert report["program_status"] != 3, report["printed"]
    (finding,) = report["findings"]
    assert finding["kind"] == kind
    assert words in finding["message"]
    assert (str(SOURCE), line) in [(place["file"], place["line"]) for place in finding["locations"]]


@pytest.mark.parametrize("case", cases_of(SOURCE))
def test_its_twin_is_clean(case):
    assert passes(SOURCE, case, options=TWO_GPUS)["warnings"] == []


def test_a_finding_names_the_kernels_own_line_too():
    (finding,) = run_case(SOURCE, "kernel_past_the_end", "wrong")["findings"]
    first = finding["locations"][0]
    assert "v[threadIdx.x] = threadIdx.x" in SOURCE.read_text().splitlines()[first["line"] - 1]
    assert "store" in first["instruction"]


def test_a_host_line_can_be_ignored():
    rule = f"race:faults.hip:{expectation('two_streams')[2]}"
    assert passes(SOURCE, "two_streams", "wrong", options=("--ignore", rule))["ignored"] == 1
