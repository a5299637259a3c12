#!/usr/bin/env python3
"""Times `doorbell compile` against ptxas, and shows how its time and memory grow with the input.

Both run as processes, and times are processor times, so threads gain nothing. Against ptxas the best run counts.
For growth the median does, less the time of an empty module. Memory is the peak resident size, from GNU time.
"""

import argparse
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
LINES = 30_000
GROWTH = 10
SMALL_KERNEL_LINES = 100
LIVE_VALUES = 24


@dataclass
class Cost:
    seconds: float
    processor_seconds: float


def arithmetic(generator: random.Random) -> str:
    d, a, b = (generator.randrange(LIVE_VALUES) for _ in range(3))
    offset = 4 * generator.randrange(1024)
    return generator.choice(
        [
            f"fma.rn.f32 %f{d}, %f{a}, %f{b}, %f{d};",
            f"add.f32 %f{d}, %f{d}, %f{a};",
            f"mad.lo.u32 %r{d}, %r{a}, %r{b}, %r{d};",
            f"shf.l.wrap.b32 %t, %r{a}, %r{b}, {d + 1};\nxor.b32 %r{d}, %r{d}, %t;",
            f"setp.lt.f32 %q, %f{a}, %f{b};\nselp.u32 %r{d}, %r{a}, %r{d}, %q;",
            f"mul.wide.u32 %at, %r{a}, 4;\nadd.u64 %at, %at, %base;\n"
            f"ld.global.f32 %g, [%at];\nmax.f32 %f{d}, %f{d}, %g;",
            f"st.global.f32 [%own+{offset}], %f{a};",
        ]
    )


def kernel(name: str, lines: int, generator: random.Random) -> str:
    """Stretches of arithmetic and memory accesses, of which some are skipped and some are loops."""
    text = [
        f".visible .entry {name}(.param .u64 data, .param .u32 count)\n{{",
        f".reg .f32 %f<{LIVE_VALUES}>, %g; .reg .b32 %r<{LIVE_VALUES}>, %t, %i, %n;",
        ".reg .b64 %base, %own, %at; .reg .pred %p, %q;",
        "ld.param.u64 %base, [data];\nld.param.u32 %n, [count];",
        "mov.u32 %t, %tid.x;\nmad.wide.u32 %own, %t, 4096, %base;",
    ]
    values = [(f"{{%f{index}, %r{index}}}", f"[%own+{8 * index}]") for index in range(LIVE_VALUES)]
    text += [f"ld.global.v2.b32 {pair}, {place};" for pair, place in values]
    written = 2 * len(text)
    while written < lines:
        body, label = "\n".join(arithmetic(generator) for _ in range(generator.randint(4, 24))), f"L{written}"
        tested = generator.randrange(LIVE_VALUES)
        skipped = f"setp.lt.u32 %p, %r{tested}, %n;\n@%p bra {label};\n{body}\n{label}:"
        loop = f"mov.u32 %i, 0;\n{label}:\n{body}\nadd.u32 %i, %i, 1;\nsetp.lt.u32 %p, %i, %n;\n@%p bra {label};"
        text.append(generator.choice([body, body, skipped, loop]))
        written += text[-1].count("\n") + 1
    text += [f"st.global.v2.b32 {place}, {pair};" for pair, place in values]
    return "\n".join([*text, "ret;\n}\n"])


def write_module(path: Path, lines: int, kernel_lines: int) -> Path:
    generator = random.Random(1)
    with path.open("w") as file:
        file.write(HEADER)
        for number in range(lines // kernel_lines):
            file.write(kernel(f"k{number}", kernel_lines, generator))
    return path


def compile_command(doorbell: str, path: Path) -> list[str]:
    return [doorbell, "compile", str(path), "-o", os.devnull]


def measure(command: list[str], runs: int) -> Cost:
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(command)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        if status:
            sys.exit(f"{' '.join(command)} failed")
        costs.append(Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime))
    return min(costs, key=lambda cost: cost.processor_seconds)


def peak_kib(command: list[str]) -> int:
    """A child's peak starts from its parent's, so the parent must be smaller than this script."""
    return int(subprocess.run(["time", "--format=%M", *command], capture_output=True, check=True).stderr)


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def compare(doorbell: str, ptxas: str, paths: list[Path], runs: int) -> None:
    print(f"{'module':24}{'lines':>8}{'ours, ms':>10}{'ptxas, ms':>11}{'ratio':>7}{'by wall clock':>15}")
    ratios = []
    for path in paths:
        ours = measure(compile_command(doorbell, path), runs)
        theirs = measure([ptxas, "-arch=sm_90a", str(path), "-o", os.devnull], runs if ours.seconds < 0.05 else 1)
        ratios.append(theirs.processor_seconds / ours.processor_seconds)
        print(
            f"{path.stem:24}{count_lines(path):8}{ours.processor_seconds * 1e3:10.1f}"
            f"{theirs.processor_seconds * 1e3:11.1f}{ratios[-1]:7.1f}{theirs.seconds / ours.seconds:15.1f}",
            flush=True,
        )
    print(f"least ratio {min(ratios):.1f}, geometric mean {math.prod(ratios) ** (1 / len(ratios)):.1f}\n")


def show_growth(doorbell: str, pairs: dict[str, list[Path]], empty: Path, runs: int) -> None:
    """A short run may find the machine quiet where a long one cannot. So the two take turns, for equally long."""

    def mean_cost(path: Path, repeats: int) -> float:
        return statistics.mean(measure(compile_command(doorbell, path), 1).processor_seconds for _ in range(repeats))

    print(f"{'module':24}{'lines':>8}{'ms':>10}{'MiB':>8}   times as much")
    base = mean_cost(empty, GROWTH)
    for name, (small, large) in pairs.items():
        rounds = [(mean_cost(small, GROWTH), mean_cost(large, 1)) for _ in range(runs)]
        rows = [
            (count_lines(path), statistics.median(costs) - base, peak_kib(compile_command(doorbell, path)))
            for path, costs in zip((small, large), zip(*rounds, strict=True), strict=True)
        ]
        for lines, seconds, size in rows:
            growth = [now / before for now, before in zip((lines, seconds, size), rows[0], strict=True)]
            print(
                f"{name:24}{lines:8}{seconds * 1e3:10.1f}{size / 1024:8.1f}   "
                f"lines {growth[0]:.1f}, time {growth[1]:.1f}, memory {growth[2]:.1f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="PTX to compare on, beside two generated modules")
    parser.add_argument("--doorbell", default="build/doorbell")
    parser.add_argument("--ptxas", default=shutil.which("ptxas"), help="an empty name leaves the comparison out")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--lines", type=int, default=LINES, help="of the smaller generated modules")
    parser.add_argument("--keep", type=Path, help="a folder for the generated modules")
    options = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time is not installed; Debian's package is `time`")
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        sizes = {"": options.lines, "_tenfold": GROWTH * options.lines}
        pairs = {
            name: [write_module(folder / f"{name}{end}.ptx", lines, each or lines) for end, lines in sizes.items()]
            for name, each in {"one_kernel": 0, "many_kernels": SMALL_KERNEL_LINES}.items()
        }
        if options.ptxas:
            files = options.files + [paths[0] for paths in pairs.values()]
            compare(options.doorbell, options.ptxas, files, options.runs)
        show_growth(options.doorbell, pairs, write_module(folder / "empty.ptx", 0, 1), options.runs)


if __name__ == "__main__":
    main()
