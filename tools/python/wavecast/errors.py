"""The exceptions that wavecast raises."""

from __future__ import annotations


class InputError(ValueError):
    """Bad or unsupported input: what makes the command exit with 2. `file` and `line` are set when they are known."""

    def __init__(self, message: str, file: str = "", line: int = 0) -> None:
        super().__init__(message)
        self.file = file or None
        self.line = line or None


class KernelStoppedError(RuntimeError):
    """A Triton kernel did not reach its end: an assertion failed, or it hung."""
