"""One line of progress on a terminal. Spaces rub it out, since not every terminal knows escape codes."""

import shutil
import sys


def show_status(text: str) -> None:
    """Replaces the line; no text clears it."""
    if sys.stderr is not None and sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(f"\r{text:<{width}.{width}}\r", end="", file=sys.stderr, flush=True)
