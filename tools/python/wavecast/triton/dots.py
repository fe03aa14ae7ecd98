"""Finds each `tl.dot` that Triton compiled to vector arithmetic, from the layouts in its GPU dialect."""

from __future__ import annotations

import re
from typing import NamedTuple

_DOT = re.compile(
    r"= tt\.dot %.* : tensor<(?:\d+x)*?(\d+)x(\d+)x(\w+),.*"
    r" -> tensor<(?:\d+x)*?\d+x(\d+)x\w+, (#[\w.]+).* loc\((.*)\)$",
    re.MULTILINE,
)
_ALIAS = re.compile(r"^(#\w+) = (.*)$", re.MULTILINE)
_PLACE = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):\d+')


class DotWithoutMatrix(NamedTuple):
    message: str
    file: str
    line: int


def dots_without_matrix(ttgir: str, target: str) -> list[DotWithoutMatrix]:
    if "tt.dot " not in ttgir:
        return []
    aliases = dict(_ALIAS.findall(ttgir))
    found: dict[tuple[str, int], DotWithoutMatrix] = {}
    for m, k, dtype, n, layout, location in _DOT.findall(ttgir):
        if re.search("amd_mfma|amd_wmma", aliases.get(layout, layout)):
            continue
        file, line = _innermost_place(location, aliases)
        message = (
            f"this {m}x{k} by {k}x{n} dot of {dtype} was compiled to vector multiply-adds, with no matrix instruction "
            f"of {target}; larger blocks, or another dtype or layout, may get one"
        )
        found.setdefault((file, line), DotWithoutMatrix(message, file, line))
    return list(found.values())


def _innermost_place(location: str, aliases: dict[str, str]) -> tuple[str, int]:
    """A location is a place, or names others: first the callee's, then the caller's."""
    while not (place := _PLACE.search(location)):
        inner = re.search(r"#loc\d*", location)
        if inner is None or inner[0] not in aliases:
            return "", 0
        location = aliases[inner[0]]
    escaped = re.sub(rb"\\([0-9A-F]{2})", lambda byte: bytes.fromhex(byte[1].decode()), place[1].encode())
    return escaped.decode(errors="replace"), int(place[2])
