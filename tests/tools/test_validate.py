"""tools/validate/aiter.py on a made-up clone that holds one small kernel."""

import csv
import json
import subprocess
import sys

from support.cli import ROOT, WAVECAST, assemble
from support.kernels import kernel_text

ROW = {
    **{"arch": "gfx950", "cu_num": 256, "family": "fp8gemm_blockscale", "out_dtype": "bfloat16", "bias": ""},
    **{"co_path": "k.co", "figure_first_commit": "HEAD", "M": 128, "N": 128, "K": 256, "splitK_csv": 1, "k_splits": 1},
    **{"grid_x": 1, "grid_y": 1, "grid_z": 1, "block": 256, "memset_in_timed_call": 0, "us": ""},
}


def test_rows_come_back_in_order_and_a_failure_counts_as_wholly_wrong(tmp_path):
    (tmp_path / "k.s").write_text(kernel_text("gfx950", "", kernarg_size=256))
    assemble(tmp_path / "k.s", "gfx950", tmp_path / "k.co")
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "-f", "k.co"], ["commit", "-m", "Add a kernel"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ROW)
        table.writeheader()
        table.writerows([ROW, ROW | {"co_path": "missing.co", "us": 5}, ROW | {"memset_in_timed_call": 1}])

    options = ["--aiter", tmp_path, "--rows", tmp_path / "rows.csv", "--wavecast", WAVECAST, "--json"]
    command = [sys.executable, ROOT / "tools/validate/aiter.py", *options]
    got = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    plain, missing, cleared = got["rows"]
    assert 2 * plain["predicted_us"] < cleared["predicted_us"] < 4 * plain["predicted_us"]
    assert "missing.co" in missing["error"]
    assert got["summary"]["all"]["mean_error"] == 1
