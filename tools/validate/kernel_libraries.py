#!/usr/bin/env python3
"""Runs a seeded sample of a kernel library's own tests, unchanged, and gives the cause of every failure and finding.

    kernel_libraries.py --arch gfx942 --results liger.jsonl liger CLONE

The library's own requirements must be installed. Cases that skip themselves, launch nothing or take too long do not
count. A run goes on where the results file ends. Further options go to pytest.
"""

import argparse
import os
from pathlib import Path

import sampling

# The folder that has the package, and the tests of its kernels.
_LIBRARIES = {
    "liger": ("src", ["test/transformers", "test/chunked_loss"]),
    "fla": (".", ["tests/ops", "tests/modules"]),
    "flaggems": ("src", ["tests"]),
    "aiter": (".", ["op_tests/triton_tests"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", choices=_LIBRARIES)
    parser.add_argument("clone", type=Path)
    sampling.declare_flags(parser, size=100, seconds=60, needs_launch=True)
    flags, pytest_options = parser.parse_known_args()
    package, tests = _LIBRARIES[flags.library]
    folders = [str((flags.clone / package).resolve()), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    sampling.run_and_report(flags, flags.clone, ["--continue-on-collection-errors", *pytest_options, *tests])


if __name__ == "__main__":
    main()
