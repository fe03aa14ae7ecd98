"""Runs HIP source and library kernels through the command line."""

import tempfile
from pathlib import Path

import numpy as np

from support.cli import report
from support.kernels import Result, write_launch


def defines(parameters):
    return [f"-D{name}={value}" for name, value in parameters.items()]


def run_saving(launch, *options):
    with tempfile.TemporaryDirectory() as folder:
        result = report("run", launch, "--save", folder, *options)
        return Result(result, {path.stem: np.load(path) for path in Path(folder).glob("*.npy")})


def run_hip(source, target, arguments, **keys):
    """It must run with no finding. Python integers among the arguments become i32 scalars."""
    entries = {name: {"dtype": "i32", "value": x} if isinstance(x, int) else x for name, x in arguments.items()}
    with tempfile.TemporaryDirectory() as folder:
        return run_saving(write_launch(Path(folder), source, target, entries, **keys), "--no-timing")
