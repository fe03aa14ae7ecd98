"""Saves the tutorial's files, runs its commands, and looks for the output that it shows."""

import os
import re
import subprocess
from pathlib import Path

from support.cli import ROOT, WAVECAST


def test_tutorial(tmp_path):
    steps = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL):
        if language == "console":
            steps += [step.splitlines() for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]
        else:
            (tmp_path / block.split()[1]).write_text(block)
    assert len(steps) >= 10
    # One shell for all, since a step may set a variable for the next.
    script = "".join(f"{{ {command}; }} 2>&1; echo @@@\n" for command, *_ in steps)
    environment = os.environ | {"PATH": f"{Path(WAVECAST).parent}:{os.environ['PATH']}"}
    outputs = subprocess.run(
        ["sh"], input=script, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    )
    for (command, *shown), output in zip(steps, outputs.stdout.split("@@@")[:-1], strict=True):
        for line in shown:
            assert " ".join(line.split()) in " ".join(output.split()), f"{command}\n{output}"
