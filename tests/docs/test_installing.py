"""Follows install.md and cpp.md of docs/reference in the source folder, then uses each installation from elsewhere.

pip is pointed at the tests' own build, so that it compiles nothing again. Nothing else may run meanwhile.
"""

import os
import re
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from harness.cli import ROOT, WAVECAST
from harness.manual import run_in_one_shell, steps

BUILD = ROOT / "build"
pytestmark = pytest.mark.skipif(Path(WAVECAST).resolve() != BUILD / "wavecast", reason="the manual builds in build/")

# The environment is made beforehand. apt only says what it would do, and the package is unpacked in its place.
PRELUDE = """
python3() { [[ $2 == venv ]] && [[ -d $3 ]]; }
sudo() { apt-get install --simulate "$3" && dpkg-deb --extract "$3" ~/deb; }
pip() {
  cp -p build/CMakeCache.txt ~/CMakeCache.txt
  ~/venv/bin/python -m pip "$@" --no-index --no-build-isolation --config-settings build-dir=build
  local status=$?
  cp ~/CMakeCache.txt build/ && rm -f build/.skbuild-info.json
  return $status
}
"""


def new_environment(folder):
    """It sees the tests' packages, so that nothing is downloaded."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (next(folder.glob("lib/*/site-packages")) / "tests.pth").write_text("\n".join(site.getsitepackages()))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    new_environment(home / "venv")
    generator = re.search(r"CMAKE_GENERATOR:INTERNAL=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    environment = os.environ | {"HOME": str(home), "CMAKE_GENERATOR": generator}
    commands = [step.command for name in ("install.md", "cpp.md") for step in steps(ROOT / "docs/reference" / name)]
    commands = [
        re.sub(r"(\./)?\bdist\b", "~/dist", text).replace("examples/catch2/build", "~/example") for text in commands
    ]
    results = run_in_one_shell(commands, ROOT, environment, PRELUDE)
    for command, (status, output) in zip(commands, results, strict=True):
        assert status == 0, f"{command}\n{output[-4000:]}"
    assert "100% tests passed, 0 tests failed out of 2" in results[-1][1]

    new_environment(home / "from wheel")
    install = [home / "from wheel/bin/python", "-m", "pip", "install", "--no-index", *home.glob("dist/*.whl")]
    subprocess.run(install, check=True, capture_output=True)
    return home


@pytest.fixture
def elsewhere(tmp_path):
    shutil.copytree(ROOT / "tests/measurement/samples", tmp_path, dirs_exist_ok=True)

    def run(*words, status=0):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "WAVECAST_PYTHON": sys.executable}
        if (Path(words[0]).parent / "python").exists():
            del environment["WAVECAST_PYTHON"]
        result = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


@pytest.mark.parametrize("prefix", [".local", "deb/usr", "venv", "from wheel"])
def test_the_command_needs_no_source_folder(home, prefix, elsewhere):
    command = home / prefix / "bin/wavecast"
    assert "Limited by" in elsewhere(command, "run", "copy.yaml")
    assert elsewhere(command, "run", "vector_add", "--arch", "gfx1250", "-D", "N=5000").startswith("RIGHT")
    assert "--arch" in elsewhere(command, "triton", "--help")
    assert str(ROOT / "build") not in elsewhere("readelf", "--dynamic", command)


def test_the_wheel_carries_its_libraries(home, elsewhere):
    prefix = home / "from wheel"
    for binary in (prefix / "bin/wavecast", *prefix.glob("lib/*/site-packages/wavecast/_core*.so")):
        places = re.findall(r"lib(?:boost|csv|elf|fmt|yaml|zip|zstd)\S* => (.*) \(", elsewhere("ldd", binary))
        assert len(places) >= 4
        assert all(place.startswith(str(prefix)) for place in places)
    program = "import wavecast; print(wavecast.__file__, wavecast.run('copy.yaml').clean)"
    assert re.fullmatch(rf"{prefix}/.* True\n", elsewhere(prefix / "bin/python", "-c", program))
    names = zipfile.ZipFile(*home.glob("dist/*.whl")).namelist()
    # The only C++ in it is what gets compiled against the user's torch.
    assert all(name.startswith("wavecast/triton/") for name in names if name.endswith(".h"))
    assert "wavecast/triton/pytorch/native/device.cpp" in names and not any(name.endswith(".pyc") for name in names)


def test_the_debian_package_names_what_it_needs(home, elsewhere):
    needs = elsewhere("dpkg-deb", "--field", *home.glob("dist/*.deb"), "Depends")
    assert all(name in needs for name in ("clang-22", "libboost-json", "libfmt", "libyaml-cpp"))
