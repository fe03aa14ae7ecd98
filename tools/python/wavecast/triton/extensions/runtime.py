"""Loads the library that extensions link against, and takes its requests. Its source is in tools/python/hip/."""

from __future__ import annotations

import atexit
import ctypes
import importlib
from pathlib import Path
from typing import Any

from wavecast.triton import deferred

LIBRARY = "libwavecast_extensions.so"
_LONGEST_MESSAGE = 4096
_RAISED, _INTERRUPTED = -(2**63), 1 - 2**63
_Callback = ctypes.CFUNCTYPE(
    ctypes.c_int64, ctypes.c_char_p, ctypes.POINTER(ctypes.c_int64), ctypes.c_size_t, ctypes.c_void_p
)

_loaded: list[Path] = []


def _answer(request: bytes, words: Any, count: int, message: int) -> int:
    try:
        calls = importlib.import_module("wavecast.triton.extensions.calls")
        with deferred.lock:
            return int(calls.answer(request.decode(), words[:count]))
    except BaseException as cause:  # nothing can be raised through C
        text = (str(cause) or type(cause).__name__).encode(errors="replace")[: _LONGEST_MESSAGE - 1]
        text = text.decode(errors="ignore").encode()
        ctypes.memmove(message, text, len(text))
        return _INTERRUPTED if isinstance(cause, KeyboardInterrupt) else _RAISED


_CALLBACK = _Callback(_answer)


def load(library: Path) -> None:
    """An extension then finds it by its name alone."""
    if not _loaded:
        answer_with = ctypes.CDLL(str(library)).wavecast_answer_with
        answer_with(_CALLBACK)
        atexit.register(answer_with, None)
        _loaded.append(library)


def answer_to_rocms_name() -> None:
    """For ctypes.CDLL("libamdhip64.so"). It cannot be undone, and a torch for ROCm must have loaded its own before."""
    for library in _loaded:
        ctypes.CDLL(str(library.with_name("libamdhip64.so")))
