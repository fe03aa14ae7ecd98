#!/usr/bin/env python3
"""Draw predicted against measured time, from the JSON of aiter.py and aiter_gfx1250.py, as SVG on standard output."""

import argparse
import json
import math
from pathlib import Path

from replay import Json

SIDE, MARGIN, DECADES = 440, 60, 5
# By a row's data set, or its split if it names none: the legend and the colour.
SERIES = {
    "fit": ("gfx942 and gfx950, fitted binaries", "#999999"),
    "held-out": ("gfx942 and gfx950, held-out binaries", "#0072b2"),
    "triton, 256 CUs": ("gfx1250 with 256 CUs", "#009e73"),
    "triton, 96 CUs": ("gfx1250 with 96 CUs", "#cc79a7"),
}
BAND = 0.25


def across(microseconds: float) -> float:
    return round(MARGIN + SIDE * math.log10(microseconds) / DECADES, 1)


def down(microseconds: float) -> float:
    return round(2 * MARGIN + SIDE - across(microseconds), 1)


def line(x1: float, y1: float, x2: float, y2: float, color: str) -> str:
    return f'<line x1="{across(x1)}" y1="{down(y1)}" x2="{across(x2)}" y2="{down(y2)}" stroke="{color}"/>'


def label(x: float, y: float, text: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x}" y="{y}" {style}>{text}</text>'


def frame() -> list[str]:
    top, middle = 10.0**DECADES, MARGIN + SIDE / 2
    shapes = ['<rect width="100%" height="100%" fill="white"/>']
    for tick in (10**decade for decade in range(DECADES + 1)):
        shapes += [line(tick, 1, tick, top, "#eeeeee"), line(1, tick, top, tick, "#eeeeee")]
        shapes += [label(across(tick), down(1) + 16, str(tick))]
        shapes += [label(MARGIN - 4, down(tick) + 4, str(tick), 'text-anchor="end"')]
    shapes += [line(1, factor, top, top * factor, "#d55e00") for factor in (1 - BAND, 1 + BAND)]
    shapes += [label(middle, down(1) + 40, "measured (us)"), label(MARGIN, MARGIN - 20, "predicted (us)")]
    legend = dict(SERIES.values()) | {f"{BAND:.0%} either way": "#d55e00"}
    for number, (text, color) in enumerate(legend.items(), 1):
        shapes.append(label(MARGIN + 12, MARGIN + 18 * number, text, f'fill="{color}"'))
    return shapes


def point(row: Json) -> str:
    """A row that failed lies on the bottom edge."""
    x, y = across(row["measured_us"]), down(row["predicted_us"] or 1)
    _, color = SERIES.get(row.get("data_set") or row["split"], SERIES["held-out"])
    return f'<circle cx="{x}" cy="{y}" r="2" fill="{color}"/>'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", metavar="FILE.json")
    rows = [row for path in parser.parse_args().results for row in json.loads(path.read_text())["rows"]]
    size = SIDE + 2 * MARGIN
    font = 'font-family="sans-serif" font-size="12"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{size}" height="{size}" {font}>')
    print(*frame(), *(point(row) for row in rows if row["measured_us"]), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
