"""The package beside a conda environment's own libraries, which may be newer or older than the system's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wavecast

CXX = "libstdc++.so.6"
PROGRAM = """
import ctypes, sys
sys.base_prefix = sys.argv[1]
for library in sys.argv[2:]:
    ctypes.CDLL(library)
import wavecast
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libstdc++" in line})
"""


def compiler(*arguments):
    return subprocess.run(["g++", *arguments], input="", capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture(scope="module")
def systems():
    return Path(compiler(f"-print-file-name={CXX}")).resolve()


def conda_library(prefix, version):
    (prefix / "conda-meta").mkdir()
    (prefix / "lib").mkdir()
    (prefix / "lib" / CXX).symlink_to(f"{CXX}.0.{version}")
    return (prefix / "lib" / CXX).resolve()


def old_library(prefix):
    library = conda_library(prefix, 9)
    (prefix / "versions").write_text("GLIBCXX_3.4 {};")
    options = f"-Wl,-soname,{CXX},--version-script,{prefix}/versions"
    compiler("-shared", "-nostdlib", "-xassembler", "-", options, "-o", library)
    return library


def importing(prefix, *loaded_before):
    environment = os.environ | {"PYTHONPATH": str(Path(wavecast.__file__).parents[1])}
    command = [sys.executable, "-c", PROGRAM, prefix, *loaded_before]
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


pytestmark = pytest.mark.skipif("WAVECAST_SANITIZED" in os.environ, reason="that Python starts with a C++ library")


def test_a_newer_library_of_condas_is_loaded_for_the_packages_that_follow(tmp_path, systems):
    newer = shutil.copy(systems, conda_library(tmp_path, 100))
    assert importing(tmp_path).stdout.split() == [str(newer)]


def test_an_older_one_is_passed_over(tmp_path, systems):
    old_library(tmp_path)
    assert importing(tmp_path).stdout.split() == [str(systems)]


def test_no_second_one_is_loaded(tmp_path, systems):
    shutil.copy(systems, conda_library(tmp_path, 100))
    assert importing(tmp_path, systems).stdout.split() == [str(systems)]


def test_an_older_one_that_came_first_is_named_with_the_remedy(tmp_path):
    error = importing(tmp_path, old_library(tmp_path)).stderr
    assert str(tmp_path) in error and "import wavecast first" in error
