#!/usr/bin/env python3
"""Runs a seeded sample of one of Triton's own test files on the simulator, and gives the cause of every failure.

    triton_suite.py --arch gfx950 --results core.jsonl CHECKOUT/python/test/unit/language/test_core.py

The checkout should be of the installed Triton's version. It also takes the Gluon examples and the attention tutorial,
which hold tests. Cases that the file skips do not count. A run goes on where the results file ends. Further options go
to pytest.
"""

import argparse
from pathlib import Path

import sampling


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    sampling.declare_flags(parser, size=500, seconds=None, needs_launch=False)
    flags, pytest_options = parser.parse_known_args()
    sampling.run_and_report(flags, flags.file.parent, ["--confcutdir=/", *pytest_options, flags.file.name])


if __name__ == "__main__":
    main()
