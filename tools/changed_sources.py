#!/usr/bin/env python3
"""List the C++ sources that changed, or that include a changed file, for clang-tidy. Run it in the top folder."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

DAY = 24 * 60 * 60
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](?:\.\.?/)*([^">]+)', re.MULTILINE)

# CMake does not build these, so tools/lint.sh gives them their flags.
OWN_PROJECTS = ("examples/", "tools/python/wavecast/")


def git(*words: str, check: bool = True) -> str:
    result = subprocess.run(["git", *words], capture_output=True, text=True, check=False)
    if check and result.returncode != 0:
        raise SystemExit(result.stderr)
    return result.stdout.strip()


def paths(command: str, *words: str) -> set[str]:
    return set(git(command, "-z", *words).split("\0")) - {""}


def default_base() -> str:
    """Where this branch left its upstream. A fresh clone has no such place, so there it is a day before HEAD."""
    fork = git("merge-base", "HEAD", "@{upstream}", check=False)
    if fork not in ("", git("rev-parse", "HEAD")):
        return fork
    committed = int(git("log", "-1", "--format=%ct"))
    return git("rev-list", "-1", "--first-parent", f"--min-age={committed - DAY}", "HEAD")


def with_includers(changed: set[str], files: set[str]) -> set[str]:
    """An include is taken to mean every path that ends with it, whatever the include folders are."""
    includes = {file: set(INCLUDE.findall(Path(file).read_text(errors="replace"))) for file in files}
    reached, fresh = set(changed), changed
    while fresh:
        names = {path.split("/", depth)[-1] for path in fresh for depth in range(path.count("/") + 1)}
        fresh = {file for file in files - reached if includes[file] & names}
        reached |= fresh
    return reached


def main() -> None:
    # Help would go to standard output, which lint.sh takes for the list.
    parser = argparse.ArgumentParser(add_help=False)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--all", action="store_true")
    choice.add_argument("--since", metavar="REV")
    options = parser.parse_args()

    untracked = paths("ls-files", "--others", "--exclude-standard")
    files = {file for file in paths("ls-files") | untracked if file.endswith((".h", ".cpp")) and Path(file).exists()}
    # The example is a project of its own.
    sources = chosen = {file for file in files if file.endswith(".cpp") and not file.startswith(OWN_PROJECTS)}
    base = "" if options.all else options.since or default_base()
    if base:
        changed = paths("diff", "--name-only", "--no-renames", base, "--") | untracked
        if not any(Path(path).name == ".clang-tidy" for path in changed):
            chosen = sources & with_includers(changed, files)
    reason = f", for the changes since {base}" if base else ""
    print(f"clang-tidy: {len(chosen)} of {len(sources)} sources{reason}", file=sys.stderr)
    sys.stdout.writelines(f"{source}\n" for source in sorted(chosen))


if __name__ == "__main__":
    main()
