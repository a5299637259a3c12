#!/usr/bin/env python3
"""Draws one NVTX range of a trace as SVG, on standard output: the last but one of that name.

Usage: timeline.py TRACE RANGE > docs/timeline.svg
"""

import itertools
import json
import re
import sys
from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

WIDTH, LEFT, RIGHT, TOP, LINE, GAP, LETTER, MOST_TICKS = 900, 140, 20, 34, 18, 22, 6, 10
COLOURS = {
    "nvtx": "#d9d4c7",
    "call": "#9db4d6",
    "kernel": "#7fc4a8",
    "copy": "#f0b67f",
    "fill": "#f0b67f",
    "wait": "#eee",
}

Event = dict[str, Any]
Track = tuple[int, int]


def slices_of(events: list[Event]) -> dict[Track, list[Event]]:
    """Each has its end, and its depth among those of its track."""
    tracks: dict[Track, list[Event]] = defaultdict(list)
    pushed: dict[Track, list[Event]] = defaultdict(list)
    for event in sorted((event for event in events if event["ph"] in "XBE"), key=lambda event: event["ts"]):
        track = event["pid"], event["tid"]
        if event["ph"] == "E":
            pushed[track].pop()["end"] = event["ts"]
            continue
        event |= {"depth": len(pushed[track]), "end": event["ts"] + event.get("dur", 0)}
        tracks[track].append(event)
        if event["ph"] == "B":
            pushed[track].append(event)
    return tracks


def short(name: str) -> str:
    """A kernel's template is long, and says most in the name of its functor."""
    functor = re.search(r"(\w+?)(?:CUDA)?(?:KernelImpl|_kernel_impl|_kernel_cuda|Functor|Ops)\b", name)
    return functor[1] if functor else re.sub(r"^void |\w+::", "", name)


def main() -> None:
    events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
    names = {(event["pid"], event["tid"]): event["args"]["name"] for event in events if event["ph"] == "M"}
    tracks = slices_of(events)
    window = [event for slices in tracks.values() for event in slices if event["name"] == sys.argv[2]][-2:][0]
    start, end = window["ts"], window["end"]

    def x_of(time: float) -> float:
        return round(float(LEFT + (WIDTH - LEFT - RIGHT) * (min(time, end) - start) / (end - start)), 1)

    parts, heights, y = [], {}, TOP
    for track in sorted(tracks):
        if not (shown := [event for event in tracks[track] if start <= event["ts"] < end]):
            continue
        parts.append(f'<text x="4" y="{y + LINE // 2}">{escape(names[track])}</text>')
        for event in shown:
            x, top = x_of(event["ts"]), y + event["depth"] * LINE
            width = max(round(x_of(event["end"]) - x, 1), 1)
            parts.append(
                f'<rect x="{x}" y="{top}" width="{width}" height="{LINE - 1}" fill="{COLOURS[event["cat"]]}"/>'
            )
            if (letters := int(width / LETTER) - 1) > 3:
                parts.append(f'<text x="{x + 3}" y="{top + LINE // 2}">{escape(short(event["name"])[:letters])}</text>')
        heights[track] = y, y + LINE * (1 + max(event["depth"] for event in shown))
        y = heights[track][1] + GAP

    sources = {event["id"]: event for event in events if event["ph"] == "s" and start <= event["ts"] < end}
    arrows = [(sources[event["id"]], event) for event in events if event["ph"] == "f" and event["id"] in sources]

    def point(event: Event, edge: int) -> str:
        return f"{x_of(event['ts'])} {heights[event['pid'], event['tid']][edge]}"

    lines = "".join(f"M{point(call, 1)}L{point(work, 0)}" for call, work in arrows)
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    step = next(step for step in steps if step * MOST_TICKS > end - start)
    ticks = [
        f'<text x="{x_of(start + us)}" y="12">|{us} us</text>' for us in range(0, int(end - start - step / 2), step)
    ]
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y}" font-family="sans-serif" font-size="11">')
    print("<style>text{dominant-baseline:central}g rect{stroke:#fff;stroke-width:.4}</style>")
    print(f'<rect width="{WIDTH}" height="{y}" fill="#fff"/><path d="{lines}" stroke="#888" stroke-width=".5"/>')
    print("<g>", *ticks, *parts, "</g></svg>", sep="\n")


if __name__ == "__main__":
    main()
