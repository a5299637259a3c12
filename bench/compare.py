#!/usr/bin/env python3
"""Runs the benchmarks on this stack and on NVIDIA's, on the same GPU, and prints how many times better this one is.

jobs       whole PyTorch jobs, which also need torchvision and transformers: bench/torch_jobs.py
first_use  what a program's own timers see at its start: bench/first_use.cu
patterns   forks, joins, loops and dependent launches: bench/patterns.cu
features   each feature at a small and a large size: bench/features.cu
runtime    the same with each stack's own libcudart, and not the static runtime
driver     more features, through the driver API: bench/driver_features.cu
overheads  the driver's costs: bench/overheads.c
torch      what they come to under PyTorch: bench/torch_overheads.py
profiler   a small PyTorch operation under torch.profiler: bench/torch_profiler.py
tracing    what `doorbell trace` adds to launches, on this stack alone
decoding   what it adds to a token of a language model
cache      a small module from the compute cache: bench/cache_hit.c
kernels    the JIT's code and its compile time, on the apps of the kernel corpus
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

BENCH = Path(__file__).resolve().parent
KERNELS = "tests/conformance/kernels"
CORPUS = BENCH.parent / KERNELS
TIMEOUT_SECONDS = 120
FULL_CACHE_ENTRIES = 50_000
# The programs at which the stacks take turns, and their rounds. The shortest figures vary by half on either stack.
PROGRAMS = {
    "jobs": ("torch_jobs.py", 1), "first_use": ("first_use", 3), "patterns": ("patterns", 5),
    "features": ("features", 2), "overheads": ("overheads", 9), "torch": ("torch_overheads.py", 3),
    "runtime": ("runtime_features", 2), "driver": ("driver_features", 2), "profiler": ("torch_profiler.py", 2),
}  # fmt: skip
PARTS = (*PROGRAMS, "tracing", "decoding", "cache", "kernels")

# How many times better than NVIDIA's stack the project means to be.
TARGETS = {
    "decode_token": 1.3, "first_launch": 1, "first_copies": 1, "dependent_launch": 1, "dependent_launch_graph": 1,
    "fan_of_16": 1.1, "fan_of_16_graph": 1, "diamond": 1.5, "diamond_graph": 1, "while_graph_turn": 1.5, "load_ptx": 1,
    "first_result": 15, "host_memory": 5, "device_memory": 5,
    "launch_call": 5, "launch_sustained": 3, "launch_round_trip": 2.3, "launch_8_threads": 2, "event_round_trip": 2,
    "alloc_free_4k": 10, "alloc_free_64m": 10, "copy_in_64b": 2, "copy_out_64b": 1.5,
    "copy_in_pageable": 3, "copy_out_pageable": 2, "copy_in_pinned": 0.97, "copy_out_pinned": 0.97,
    "copy_on_device": 0.97, "fill_on_device": 0.97, "graph_node": 0.97,
    "torch_small_op": 1.3, "torch_item": 1.3, "torch_large_matmul": 0.98,
    "op_under_profiler": 2, "op_under_gpu_profiler": 2,
    "load_cache_hit": 1, "load_full_cache_hit": 1,
    "kernel_time_mean": 1, "kernel_time_worst": 0.9, "compile_time_mean": 20,
}  # fmt: skip

# The most that `doorbell trace` is to add, in the figure's unit or as a share of it.
TRACING_LIMITS = {"launch_call": (0.3, 0), "launch_sustained": (0.3, 0), "launch_enduring": (0.3, 0),
                  "decode_token": (0, 0.02), "memory_growth": (8, 0)}  # fmt: skip

Command = list[str | Path]
Figures = dict[str, tuple[float, str]]


def vendor_driver() -> str:
    """The programs are linked to this build, so NVIDIA's driver has to be preloaded."""
    code = "import ctypes; ctypes.CDLL('libcuda.so.1'); print(open('/proc/self/maps').read())"
    maps = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False).stdout
    paths = [line.split()[-1] for line in maps.splitlines() if "/libcuda.so" in line]
    if not paths:
        sys.exit("compare.py: the loader finds no libcuda.so.1 of NVIDIA's to compare with")
    return paths[0]


def rows_of(command: Command) -> list[list[str]]:
    """A child's peak memory starts from its parent's, so the small `timeout` is the parent, and not this script."""
    words = [str(word) for word in ("timeout", "--foreground", "--verbose", "-sKILL", TIMEOUT_SECONDS, *command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"compare.py: {' '.join(words)} ended with {done.returncode}\n{done.stdout}{done.stderr}")
    return [line.split("\t") for line in done.stdout.splitlines()]


def take_turns(stacks: list[Command], command: Command, rounds: int) -> list[Figures]:
    """Each stack's medians. One run of each goes first and is not counted: it fills the caches."""
    samples: list[dict[tuple[str, str], list[float]]] = [defaultdict(list) for _ in stacks]
    for turn in range(rounds + 1):
        for stack, figures in zip(stacks, samples, strict=True):
            for name, value, unit in rows_of([*stack, *command]):
                figures[name, unit] += [float(value)] if turn else []
    return [{name: (statistics.median(values), unit) for (name, unit), values in one.items()} for one in samples]


def time_cache(stack: Command, build: Path, *entries: str) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        rows = rows_of(["env", f"CUDA_CACHE_PATH={folder}", *stack, build / "bench/cache_hit", *entries])
    return {name: (float(value), unit) for name, value, unit in rows}


def compare_caches(ours: Command, theirs: Command, build: Path) -> list[Figures]:
    """NVIDIA's compiler would take minutes to fill a cache, so our full one is held against its small one."""
    figures = [time_cache(stack, build) for stack in (ours, theirs)]
    figures[0]["load_full_cache_hit"] = time_cache(ours, build, str(FULL_CACHE_ENTRIES))["load_cache_hit"]
    figures[1]["load_full_cache_hit"] = figures[1]["load_cache_hit"]
    return figures


def time_kernels(stack: Command, build: Path, modules: list[Path]) -> list[list[str]]:
    harness: Command = [build / KERNELS / "harness", "time", CORPUS / "manifest.txt", CORPUS / "expected"]
    return rows_of(["env", "CUDA_CACHE_DISABLE=1", *stack, *harness, *modules])[1:]


def compare_kernels(ours: Command, theirs: Command, build: Path) -> list[Figures]:
    """Both compilers' code runs on NVIDIA's driver, which holds the GPU at full clock between the short runs."""
    texts = sorted(path for path in (build / KERNELS).glob("apps_*.ptx") if len(path.suffixes) == 1)
    with tempfile.TemporaryDirectory() as folder:
        cubins = [Path(folder, text.stem + ".cubin") for text in texts]
        for text, cubin in zip(texts, cubins, strict=True):
            rows_of([build / "doorbell", "compile", text, "-o", cubin])
        our_code = time_kernels(theirs, build, cubins)
    our_loads, vendor = time_kernels(ours, build, texts), time_kernels(theirs, build, texts)
    figures: list[Figures] = []
    for runs, loads in ((our_code, our_loads), (vendor, vendor)):
        one = {row[1]: (float(row[2]), "ms") for row in runs}
        one["kernel_time_mean"] = (statistics.geometric_mean(float(row[2]) for row in runs), "ms")
        one["compile_time_mean"] = (statistics.geometric_mean(float(row[3]) for row in loads), "ms")
        figures.append(one)
    worst = max((row[1] for row in vendor), key=lambda name: figures[0][name][0] / figures[1][name][0])
    for one in figures:
        one["kernel_time_worst"] = one[worst]
    return figures


def endure(stack: Command, build: Path) -> Figures:
    found = {name: float(value) for name, value, _ in rows_of([*stack, build / "bench/overheads", "endurance"])}
    growth = sum(found[f"{whose}_late"] - found[f"{whose}_early"] for whose in ("memory", "parent_memory"))
    return {"launch_enduring": (found["launch_enduring"], "us"), "memory_growth": (growth, "MiB")}


def decode_in_turns(trace: Command) -> list[Figures]:
    rows = rows_of([*trace, "--marked", "--", sys.executable, BENCH / "torch_jobs.py", "decode"])
    found = {name: float(value) for name, value, _ in rows}
    return [{"decode_token": (found["decode_token"] + added, "ms")} for added in (found["added"], 0)]


def compare_tracing(ours: Command, build: Path, part: str, rounds: int | None) -> list[bool]:
    """Says of each limit whether it was kept."""
    trace: Command = [build / "doorbell", "trace", "-o", os.devnull]
    stacks: list[Command] = [[*trace, "--"], ours]
    if part == "decoding":
        parts = [decode_in_turns(trace)]
    else:
        launches = take_turns(stacks, [build / "bench/overheads", "launches"], rounds or 9)
        parts = [launches, [endure(stack, build) for stack in stacks]]
    met = []
    print(f"{'figure':<32}{'traced':>10}{'plain':>10}{'added':>14}{'limit':>7}")
    for traced, plain in parts:
        for name in filter(traced.__contains__, TRACING_LIMITS):
            (value, unit), other, (amount, share) = traced[name], plain[name][0], TRACING_LIMITS[name]
            limit = amount + share * other
            met.append(value - other <= limit)
            verdict = f"{limit:6.3g} {'met' if met[-1] else 'missed'}"
            print(f"{name:<32}{value:10.4g}{other:10.4g} {unit:<5}{value - other:8.2f} {verdict}", flush=True)
    return met


def print_table(ours: Figures, theirs: Figures) -> list[bool]:
    """Says of each target whether it was met."""
    met = []
    for name, (value, unit) in ours.items():
        other = theirs[name][0]
        ratio = value / other if unit == "GB/s" else other / value
        verdict = ""
        if name in TARGETS:
            met.append(ratio >= TARGETS[name])
            verdict = f"{TARGETS[name]:6.3g} {'met' if met[-1] else 'missed'}"
        print(f"{name:<32}{value:10.4g}{other:10.4g} {unit:<5}{ratio:8.2f} {verdict}", flush=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"{', '.join(PARTS)} (default: all)")
    usual_rounds = ", ".join(f"{rounds} for {part}" for part, (_, rounds) in PROGRAMS.items())
    parser.add_argument("--rounds", type=int, help=f"runs of each stack, taken in turns (default: {usual_rounds})")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    build, driver = options.build.resolve(), vendor_driver()
    os.environ["DOORBELL_JIT"] = "native"
    ours: Command = [build / "doorbell", "run", "--"]
    theirs: Command = ["env", f"LD_PRELOAD={driver}"]

    print(f"NVIDIA's driver: {driver}\n{'figure':<32}{'Doorbell':>10}{'NVIDIA':>10}{'ratio':>14}{'target':>7}")
    met = []
    for part, (program, rounds) in PROGRAMS.items():
        command: Command = [sys.executable, BENCH / program] if program.endswith(".py") else [build / "bench" / program]
        if part in options.parts:
            met += print_table(*take_turns([ours, theirs], command, options.rounds or rounds))
    if "cache" in options.parts:
        met += print_table(*compare_caches(ours, theirs, build))
    if "kernels" in options.parts:
        met += print_table(*compare_kernels(ours, theirs, build))
    for part in ("tracing", "decoding"):
        if part in options.parts:
            met += compare_tracing(ours, build, part, options.rounds)
    print(f"{met.count(True)} targets met, {met.count(False)} missed")


if __name__ == "__main__":
    main()
