#!/usr/bin/env python3
"""Draws the ratios in the tables of docs/performance.md as an SVG bar chart, on standard output."""

import math
import re
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"
ROW = re.compile(r"^\| `(\w+)` \|.*\| ([\d.]+) \| ([\d.]+) \|$", re.MULTILINE)  # name ... ratio, target
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
WIDTH, LEFT, RIGHT, TOP, LINE, BAR, GAP = 760, 160, 50, 50, 20, 14, 5
MET, MISSED, GRID = "#2a7f62", "#c8553d", "#ddd"


def position(ratio: float) -> int:
    return round(LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio / TICKS[0], TICKS[-1] / TICKS[0]))


def text(x: int, y: int, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" dominant-baseline="central">{words}</text>'


def upright(x: int, top: int, bottom: int, colour: str) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}"/>'


def bar(y: int, name: str, ratio: str, target: str) -> list[str]:
    end, goal = position(float(ratio)), position(float(target))
    left, right = sorted((position(1), end))
    colour = MET if float(ratio) >= float(target) else MISSED
    return [
        text(LEFT - GAP, y, name, "end"),
        f'<rect x="{left}" y="{y - BAR // 2}" width="{max(right - left, 1)}" height="{BAR}" fill="{colour}"/>',
        upright(goal, y - LINE // 2, y + LINE // 2, "black"),
        text(max(right, goal) + GAP, y, ratio),
    ]


def chart(rows: list[tuple[str, str, str]]) -> str:
    bottom = TOP + LINE * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + LINE}" font-family="sans-serif"'
        ' font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, BAR, "Times better than NVIDIA's stack, on a logarithmic scale. A black line marks the target."),
    ]
    for tick in TICKS:
        parts += [upright(position(tick), TOP, bottom, GRID), text(position(tick), TOP - BAR, f"{tick:g}", "middle")]
    for index, row in enumerate(rows):
        parts += bar(TOP + LINE * index + LINE // 2, *row)
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    sys.stdout.write(chart(ROW.findall(PAGE.read_text(encoding="utf-8"))))
