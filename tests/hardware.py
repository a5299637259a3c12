#!/usr/bin/env python3
"""Runs the checks that need a real GPU, and prints one table.

It needs the source tree and a folder that `make test` has built, which may come from another machine. The first fault
or hang that no check asked for ends the run, since GPUs are often shared.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent
API, KERNELS, CLIENTS, PTX = "conformance/api", "conformance/kernels", "system/clients", "jit/ptx"
FAULT = re.compile(
    r"the context is lost|timed out|has not returned|^\+exit: timeout"
    r"|^\+.*(ILLEGAL_(ADDRESS|INSTRUCTION)|LAUNCH_FAILED|MISALIGNED|Illegal(Address|Instruction)|LaunchFailure)"
)
SUMMARY = re.compile(r"\d+ (passed|checks|programs|targets)|^PASS")
EXIT_SKIPPED = 77
TIMEOUT_SECONDS = 300
SHOWN_LINES = 25
JOBS = "8"
SPARE = "no-faults"  # leaves a program's deliberate faults to the software GPU
DRIVER_PROGRAMS = (  # in libcuda/
    "streams/streams", "streams/copies", "streams/waits", f"streams/pending {SPARE}", f"streams/dead_recorder {SPARE}",
    "streams/imported_events", "streams/array_copies", "streams/capabilities", "streams/visibility 10000",
    "order/order --devices 1 --count 300", "order/order --devices 1 --count 100 --managed",
    "memory/managed_moves_test", "memory/managed_touches_test",
    "graphs/graph_test", "graphs/random_graphs", "graphs/lifetimes", "graphs/nesting", "graphs/networks",
    "memory/shared_pool_test", "memory/compression_test",
    "memory/sharing_test", "memory/fork_test", "memory/remap_test", "memory/graph_memory_test",
    "memory/random_memory_test", "modules/loading", "modules/grid_barrier", "modules/im2col",
    "exports/newer_calls", "graphs/newer_graph_calls",
)  # fmt: skip


@dataclass
class Check:
    part: str
    title: str
    command: list[str | Path]
    wrapped: bool = True  # in `doorbell run`; the others choose their stacks themselves
    faults: bool = False  # on purpose
    shown: bool = False  # its output is a table of its own


def kernel_checks(built: Path) -> Iterator[Check]:
    harness: list[str | Path] = [built / KERNELS / "harness", "check", "--timeout", "10"]
    records = [TESTS / KERNELS / "manifest.txt", TESTS / KERNELS / "expected"]
    for title, suffix in (("cubins", "cubin"), ("PTX", "ptx"), ("-G", "debug.ptx"), ("compute_75", "compute_75.ptx")):
        modules = sorted(path for path in (built / KERNELS).glob("*.*") if path.name.partition(".")[2] == suffix)
        yield Check("kernels", f"corpus, {title}", [*harness, *records, *modules])


def api_checks(built: Path, part: str, names: list[str]) -> Iterator[Check]:
    run: list[str | Path] = [sys.executable, TESTS / API / "run.py", built / API, "check", "-j", JOBS]
    faults = part == "faults"
    yield Check(part, "transcripts", [*run, *names], faults=faults)
    runtime_names = [name for name in names if not name.startswith("drv")]
    yield Check(part, "transcripts, static runtime", [*run, "--static", *runtime_names], faults=faults)


def plain_checks(built: Path) -> Iterator[Check]:
    """The path that the other generations take."""
    programs = ("streams/waits", "streams/visibility 10000", "order/order --devices 1 --count 300", "robust/wrap")
    checks = [*api_checks(built, "plain", ["drv_*", "rt_*"]), *kernel_checks(built)]
    checks += [Check("plain", name, [built / "libcuda" / name, *rest]) for name, *rest in map(str.split, programs)]
    for check in checks:
        yield Check("plain", check.title, ["env", "DOORBELL_DEBUG=plain", *check.command])


def all_checks(build: Path) -> Iterator[Check]:
    built, python, doorbell = build / "tests", sys.executable, build / "doorbell"
    yield Check("vector-add", "in every way", [python, TESTS / CLIENTS / "vector_add.py", build], False, shown=True)
    yield from kernel_checks(built)
    yield from api_checks(built, "api", ["drv_*", "rt_*", "device_*", "selection_*", "cache_*"])
    for program, *arguments in map(str.split, DRIVER_PROGRAMS):
        yield Check("driver", program, [built / "libcuda" / program, *arguments])
    yield Check("driver", "nested/children", [built / "libcuda/nested/children"])
    yield Check("driver", "green/partitions", [built / "libcuda/green/partitions"])
    yield Check("driver", "sm/host_modes", [built / "softgpu/sm/host_modes"])
    yield Check("driver", "the newest static runtime", [built / "libcudart/newest_static"])
    yield from plain_checks(built)
    yield Check("jit", "additions", [built / PTX / "additions", TESTS / PTX / "additions.ptx"])
    for program in ("libraries", "groups", "producers", "refusals", "host_modes"):
        yield Check("jit", program, [built / PTX / program])
    yield Check("jit", "language", [built / PTX / "language", TESTS / PTX / "language.ptx"])
    for level in ("O0", "O2"):
        yield Check("jit", f"clang -{level}", [built / PTX / "from_clang", built / PTX / f"from_clang_{level}.ptx"])
    yield Check("triton", "Triton's PTX against its cubins", [python, TESTS / PTX / "compare_triton.py"])
    yield Check("forms", "instruction forms against ptxas", [python, TESTS / PTX / "compare_forms.py"])
    fuzz: list[str | Path] = [python, TESTS / "jit/fuzz/fuzz.py", "--compare", built / "jit/fuzz/compare"]
    fuzz += ["--count", "700"]  # ptxas's code for some programs never ends, which must stop us before the card has it
    yield Check("fuzz", "the same on the software GPU first", [doorbell, "run", "--soft", "--", *fuzz], False)
    yield Check("fuzz", "random programs against ptxas", fuzz)
    yield Check("stress", "50 million launches", [built / "libcuda/robust/stress", "8", "25", "250000"], shown=True)
    yield Check("stress", "200 contexts", [built / "libcuda/robust/stress", "200"], shown=True)
    yield Check("stress", "8 processes", [built / "libcuda/robust/crowd", "8", "1000"])
    clients: list[str | Path] = [python, TESTS / CLIENTS / "libraries.py", doorbell]
    yield Check("clients", "NVIDIA's libraries and Python", clients, False, shown=True)
    for program in ("cublas_sweep", "cudnn_sweep"):
        yield Check("sweeps", program, [built / CLIENTS / program])
    for program in ("activities", "callbacks"):
        yield Check("tracing", f"libcupti/{program}", [built / "libcupti" / program])
    yield Check("tracing", "activities, plain path", ["env", "DOORBELL_DEBUG=plain", built / "libcupti/activities"])
    traced: list[str | Path] = [doorbell, "trace", "-o", "/dev/null", "--"]
    order: list[str | Path] = [built / "libcuda/order/order", "--devices", "1", "--count", "100"]
    yield Check("tracing", "order test under trace", [*traced, *order], False)
    yield Check("tracing", "JAX's profiler", [python, TESTS / CLIENTS / "jax_profile.py"])
    profiles: list[str | Path] = [python, TESTS / CLIENTS / "profiles.py", doorbell]
    yield Check("tracing", "torch.profiler on both stacks", profiles, False, shown=True)
    speed: list[str | Path] = [python, TESTS.parent / "bench/compare.py", build]
    parts = ["first_use", "patterns", "features", "runtime", "driver", "overheads", "torch", "cache", "kernels"]
    yield Check("speed", "benchmarks beside NVIDIA's stack", [*speed, *parts], False, shown=True)
    yield Check("jobs", "whole jobs beside NVIDIA's stack", [*speed, "jobs"], False, shown=True)
    yield Check("profiling", "what profiling costs", [*speed, "profiler", "tracing", "decoding"], False, shown=True)
    yield from api_checks(built, "faults", ["fault_*"])


def run(check: Check, build: Path, cache: str) -> tuple[int, list[str], bool]:
    """Gives the exit status, the output, and whether the GPU faulted or hung."""
    explain = [] if check.part in ("api", "plain", "faults") else ["--explain"]  # a log would change the transcripts
    prefix = [build / "doorbell", "run", *explain, "--"] if check.wrapped else []
    variables = os.environ | {"DOORBELL_JIT": "native", "CUDA_CACHE_PATH": cache, "PYTHONUNBUFFERED": "1"}
    lines = []
    with subprocess.Popen(
        [str(word) for word in (*prefix, *check.command)],
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        timer = threading.Timer(TIMEOUT_SECONDS, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        for line in process.stdout or ():
            lines.append(line.rstrip())
            if not check.faults and FAULT.search(line):
                os.killpg(process.pid, signal.SIGKILL)  # what it has already written is still read
        status = process.wait()
        timer.cancel()
    return status, lines, status == -signal.SIGKILL


def main() -> int:
    parts = list(dict.fromkeys(check.part for check in all_checks(Path())))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("parts", nargs="*", default=parts, help=f"{', '.join(parts)} (default: all)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    build = options.build.resolve()
    if not (build / "tests/conformance/kernels/harness").exists():
        parser.error(f"{build} holds no tests; run `make test` first")

    rows, failed = [], 0
    with tempfile.TemporaryDirectory() as cache:
        for check in (check for check in all_checks(build) if check.part in options.parts):
            start = time.monotonic()
            status, lines, stopped = run(check, build, cache)
            verdict = "STOPPED" if stopped else {0: "pass", EXIT_SKIPPED: "skipped"}.get(status, "FAIL")
            failed += status != 0
            if status or check.shown:
                print(f"--- {check.part}: {check.title}", *lines[0 if check.shown else -SHOWN_LINES :], sep="\n")
            summary = next((line for line in reversed(lines) if SUMMARY.search(line)), "")
            rows.append(f"{check.part:<11}{check.title:<36}{verdict:<9}{time.monotonic() - start:5.1f} s  {summary}")
            if stopped:
                break
    print("", *rows, f"{len(rows) - failed} passed, {failed} failed", sep="\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
