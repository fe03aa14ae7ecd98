import fcntl
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.cli import WAVECAST

PACKAGE = Path(WAVECAST).parent / "python"
sys.path.insert(0, str(PACKAGE))
os.environ["WAVECAST_PYTHON"] = sys.executable
# Compiled kernels are shared by the test files, and kept out of the user's cache.
os.environ["TRITON_CACHE_DIR"] = str(Path(WAVECAST).parent / "triton-cache")
os.environ["TRITON_DEFAULT_FP_FUSION"] = "1"


@pytest.fixture(autouse=True, scope="session")
def device_for_torch(own_cache):
    """Compiling it takes ten seconds, so the test files share it. Its key has its source."""
    kept, own = Path(WAVECAST).parent / "torch-device", Path(os.environ["WAVECAST_CACHE"])
    if importlib.util.find_spec("torch") is None:
        return
    kept.mkdir(exist_ok=True)
    with (kept / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sources = (PACKAGE / "wavecast/triton/pytorch/native").glob("*.[ch]*")
        if max(path.stat().st_mtime for path in sources) > max(
            (path.stat().st_mtime for path in kept.glob("results/*")), default=0
        ):
            code = "import torch; from wavecast.triton.pytorch import native; native.loaded()"
            subprocess.run(
                [sys.executable, "-c", code],
                env=os.environ | {"WAVECAST_CACHE": str(kept), "PYTHONPATH": str(PACKAGE)},
                check=True,
            )
    shutil.copytree(kept / "results", own / "results", dirs_exist_ok=True)


@pytest.fixture
def gpu(request):
    """A simulated GPU: gfx950, or the one that the test is parametrised with."""
    from wavecast.triton import simulate

    with simulate(getattr(request, "param", "gfx950")) as simulation:
        yield simulation
