#!/usr/bin/env python3
"""Compares the JIT with ptxas on random programs. docs/fuzzing.md tells how to use it."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import generate
import mend
from generate import Statement

PROGRAMS_PER_MODULE = 25
TIMEOUT_SECONDS = 120
MOST_FAILURES = 5  # more are usually of the same cause
PLAIN, FULL = 0, 3  # ptxas's levels of optimisation
RESULTS_DIFFER = 1  # the status of compare.c when every kernel ran
REFERENCE_FAULTS = 4


class Judge:
    def __init__(self, options: argparse.Namespace, path: Path) -> None:
        self.options = options
        self.path = path
        self.written = ("", 0)

    def write_module(self, programs: Iterable[Statement], optimization: int = FULL) -> None:
        """Writes the PTX, and ptxas's code for it beside that."""
        text = generate.for_gpu(generate.HEADER + "".join(program.text() for program in programs), self.options.gpu)
        if self.written != (text, optimization):
            self.path.write_text(text)
            files = [str(self.path), "-o", str(self.path.with_suffix(".cubin"))]
            command = [self.options.ptxas, f"-arch={self.options.gpu}", "-w", *files]
            if subprocess.run([*command, f"-O{optimization}"], check=False, timeout=TIMEOUT_SECONDS).returncode:
                print("ptxas failed on a module, which is tried again at -O0", flush=True)
                subprocess.run([*command, f"-O{PLAIN}"], check=True, timeout=TIMEOUT_SECONDS)
            self.written = (text, optimization)

    def differences(self, programs: list[Statement], optimization: int = FULL) -> str:
        """What went wrong, or nothing."""
        self.write_module(programs, optimization)
        try:
            run = subprocess.run(
                [self.options.compare, self.path],
                env=os.environ | {"DOORBELL_JIT": "native", "CUDA_CACHE_DISABLE": "1", "CUDA_LOG_FILE": "stdout"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=TIMEOUT_SECONDS if len(programs) > 1 else TIMEOUT_SECONDS / 10,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return "timeout"
        return f"exit {run.returncode}\n{run.stdout}" if run.returncode else ""

    def agrees_once_mended(self, program: Statement) -> bool:
        self.write_module([program])
        mend.wait_at_tables(self.path.with_suffix(".cubin"))
        agrees = not self.differences([program])
        self.written = ("", 0)
        return agrees

    def copy_module(self, folder: Path | None, seed: int) -> None:
        """Keeps the module that was judged last."""
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            for suffix in (".ptx", ".cubin"):
                shutil.copy(self.path.with_suffix(suffix), folder / f"{seed}{suffix}")


def reduce_body(body: list[Statement], still_fails: Callable[[], bool]) -> None:
    """Removes ever shorter runs of statements, and then looks inside those that remain."""
    length = len(body)
    while length:
        for start in reversed(range(0, len(body), length)):
            removed, body[start : start + length] = body[start : start + length], []
            if not still_fails():
                body[start:start] = removed
        length = min(length // 2, len(body))
    for statement in body:
        for inner in statement.bodies():
            reduce_body(inner, still_fails)


def reduce(program: Statement, judge: Judge, optimization: int) -> None:
    """Keeps the kind of failure, which the exit status tells."""
    kind = judge.differences([program], optimization).partition("\n")[0]
    for _ in range(2):
        for body in reversed(list(program.bodies())):
            reduce_body(body, lambda: judge.differences([program], optimization).partition("\n")[0] == kind)


def check(module: dict[int, Statement], judge: Judge, options: argparse.Namespace) -> Counter[str]:
    """Counts the programs that are wrong, and those that agree only with ptxas's plain or mended code."""
    counts: Counter[str] = Counter()
    report = judge.differences(list(module.values()))
    if not report:
        judge.copy_module(options.keep, min(module))
        return counts
    all_ran = report.startswith(f"exit {RESULTS_DIFFER}\n")
    named = [seed for seed in module if f"program_{seed}:" in report] or list(module)
    suspects = {seed: alone for seed in named if (alone := judge.differences([module[seed]]))}
    if not suspects or (all_ran and len(suspects) < len(named)):
        print(f"seeds {min(module)} to {max(module)} fail together but not alone: {report}", flush=True)
        return Counter(wrong=1)

    for seed, alone in suspects.items():
        program = module.pop(seed)
        if alone.startswith(f"exit {REFERENCE_FAULTS}\n") and judge.agrees_once_mended(program):
            print(f"seed {seed}: agrees with ptxas, once its brx.idx has the wait that it lacks", flush=True)
            counts["mended"] += 1
            continue
        # ptxas's optimiser computes wrong results now and then, so its plain code has the last word.
        optimization = PLAIN if alone.startswith(f"exit {RESULTS_DIFFER}\n") else FULL
        if not judge.differences([program], optimization):
            print(f"seed {seed}: agrees with ptxas -O0, but not with -O3", flush=True)
            judge.copy_module(options.keep, seed)
            counts["plain"] += 1
            continue
        counts["wrong"] += 1
        if options.reduce:
            reduce(program, judge, optimization)
        print(f"seed {seed}: {judge.differences([program], optimization)}", flush=True)
        judge.copy_module(options.out, seed)
        if counts["wrong"] == MOST_FAILURES:
            return counts
    return counts + check(module, judge, options) if module and (options.keep or not all_ran) else counts


def modules(seeds: range, options: argparse.Namespace, folder: Path) -> Iterator[tuple[dict[int, Statement], Judge]]:
    """ptxas takes most of the time, so it works on a module for each core at once. Only one module runs at a time."""
    judges = [Judge(options, folder / f"{core}.ptx") for core in os.sched_getaffinity(0)]
    batches = [seeds[start : start + PROGRAMS_PER_MODULE] for start in range(0, len(seeds), PROGRAMS_PER_MODULE)]
    for first in range(0, len(batches), len(judges)):
        made = [
            {seed: generate.program(seed, frozenset(options.without)) for seed in batch}
            for batch in batches[first : first + len(judges)]
        ]
        with ThreadPoolExecutor(len(judges)) as pool:
            list(pool.map(Judge.write_module, judges, map(dict.values, made)))
        yield from zip(made, judges, strict=False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compare", required=True, help="the built compare.c")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--without", nargs="+", default=[], choices=generate.FEATURES, help="features to leave out")
    parser.add_argument("--reduce", action="store_true", help="shrink each program that fails")
    parser.add_argument("--out", type=Path, help="a folder for the programs that fail")
    parser.add_argument("--keep", type=Path, help="a folder for those that agree, to run them elsewhere")
    parser.add_argument("--gpu", default="sm_90", help="the one that it runs on")
    parser.add_argument("--ptxas", default="ptxas")
    options = parser.parse_args()

    seeds = range(options.first, options.first + options.count)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for module, judge in modules(seeds, options, Path(folder)):
            last = max(module)
            counts += check(module, judge, options)
            if counts["wrong"] >= MOST_FAILURES:
                print(f"stopped before seed {last + 1}: {counts['wrong']} wrong")
                return 1
    print(
        f"{len(seeds)} programs: {counts['wrong']} wrong, {counts['plain']} agree only with ptxas -O0, "
        f"{counts['mended']} only with its mended code"
    )
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
