"""The user's lines behind a kernel that torch.compile has generated. They end its source, and so are cached with it."""

from __future__ import annotations

import linecache
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from wavecast.triton.callers import GENERATED


def as_comments(operators: Mapping[tuple[str, int], set[str]]) -> str:
    """The source goes into a string literal, so the names are escaped."""
    return (
        "".join(
            f"\n# from {quote(file, errors='surrogateescape')}:{line} {quote(','.join(sorted(names)), safe=',')}"
            for (file, line), names in sorted(operators.items())
        )
        + "\n"
    )


def origins_of(file: str) -> list[dict[str, Any]]:
    lines = linecache.getlines(file) if GENERATED in file else []
    return [
        {
            "file": unquote(found[1], errors="surrogateescape"),
            "line": int(found[2]),
            "operators": unquote(found[3]).split(","),
        }
        for line in lines
        if (found := re.fullmatch(r"# from (\S+):(\d+) (\S+)\s*", line))
    ]
