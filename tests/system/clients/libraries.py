#!/usr/bin/env python3
"""Runs the clients of NVIDIA's libraries and of the Python frameworks under `doorbell run`, and prints a table.

Each must print PASS with no libcuda in its processes but ours. Where NVIDIA's driver is installed it runs them too, and
the numbers on a client's RESULT line must agree. A client whose package is not installed is left out.
"""

import argparse
import ctypes.util
import functools
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

EXIT_SKIPPED = 77
FOLDER = Path(__file__).resolve().parent
SCRIPTS = {
    "bindings_nvrtc": "cuda-bindings",
    "core_kernels": "cuda-core",
    "cupy_libraries": "cupy-cuda13x",
    "cupy_ops": "cupy-cuda13x",
    "jax_jit": "jax",
    "jax_libraries": "jax",
    "jax_profile": "jax",
    "numba_kernels": "numba-cuda",
    "onnx_inference": "onnxruntime-gpu",
    "pycuda_kernels": "pycuda",
    "torch_autocast": "torch",
    "torch_compile": "torch",
    "torch_generate": "torch",
    "torch_graphs": "torch",
    "torch_libraries": "torch",
    "torch_loader": "torch",
    "torch_ops": "torch",
    "torch_profile": "torch",
    "torch_system": "torch",
    "torch_training": "torch",
    "transformers_generate": "transformers",
    "triton_kernels": "triton",
}
NAMES = [*SCRIPTS, "math_libs", "nvml_beside"]
RELATIVE_TOLERANCE = 1e-4  # the libraries may choose other kernels, which sum in another order
SHOWN_REASONS = 15
TRACE_LINE = re.compile(r"doorbell: api: .*\n")
VARIABLES = {
    "PYTHONFAULTHANDLER": "1",  # a crash or a time-out shows where the client was
    "PYTHONUNBUFFERED": "1",
    # The clients run side by side, so none may take all the memory or all the cores.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "OMP_NUM_THREADS": "1",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


@dataclass
class Outcome:
    passed: bool
    seconds: float
    numbers: list[float]
    drivers: set[Path]
    output: str
    log: str  # with the trace, if DOORBELL_DEBUG asks for one


@functools.cache
def version_in(python: str, package: str) -> str:
    code = f"import importlib.metadata as m; print(m.version({package!r}))"
    return subprocess.run([python, "-c", code], capture_output=True, text=True, check=False).stdout.strip()


def find_clients(options: argparse.Namespace, folder: Path) -> dict[str, tuple[str, list[str]]]:
    """The package and the command of each."""
    clients = {}
    for name, package in SCRIPTS.items():
        for python in options.python or [sys.executable]:
            if name in options.names and name not in clients and (version := version_in(python, package)):
                clients[name] = (f"{package} {version}", [python, f"{FOLDER / name}.py"])
    if "math_libs" in options.names and shutil.which("nvcc"):
        build = ["nvcc", "-arch=sm_90", f"{FOLDER}/math_libs.cu", "-lcublas", "-lcufft", "-lcurand"]
        subprocess.run([*build, "-o", f"{folder}/math_libs"], check=True, timeout=120)
        clients["math_libs"] = ("cuBLAS, cuFFT, cuRAND", [f"{folder}/math_libs"])
    if "nvml_beside" in options.names and not options.soft and ctypes.util.find_library("nvidia-ml"):
        clients["nvml_beside"] = ("NVML", [sys.executable, f"{FOLDER}/nvml_beside.py"])
    return clients


def run(command: list[str], seconds: int, settings: dict[str, str] | None = None) -> Outcome:
    """The loader's own trace tells which drivers the client and its children loaded."""
    with tempfile.TemporaryDirectory() as folder:
        caches = {
            name: f"{folder}/{name}" for name in ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR")
        }
        variables = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{folder}/loader", "CUDA_LOG_FILE": f"{folder}/log"}
        start = time.monotonic()
        done = subprocess.run(
            ["timeout", "--signal=ABRT", "--kill-after=5", str(seconds), *command],
            env=os.environ | caches | variables | VARIABLES | (settings or {}),
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        elapsed = time.monotonic() - start
        trace = "".join(path.read_text(errors="replace") for path in Path(folder).glob("loader.*"))
        log = "".join(path.read_text(errors="replace") for path in Path(folder).glob("log"))
    drivers = {Path(path).resolve() for path in re.findall(r"calling init: (.*/libcuda\.so\S*)", trace)}
    numbers = [float(word) for line in re.findall(r"^RESULT (.*)", done.stdout, re.MULTILINE) for word in line.split()]
    reasons = "\n".join(list(dict.fromkeys(log.splitlines()))[-SHOWN_REASONS:])
    errors = TRACE_LINE.sub("", done.stderr)
    output = f"{done.stdout[-1000:]}{errors[-3000:]}{reasons}\nexit status {done.returncode}"
    passed = not done.returncode and "PASS" in done.stdout.split()
    return Outcome(passed, elapsed, numbers, drivers, output, log + done.stderr)


def judge(ours: Outcome, theirs: Outcome | None) -> str:
    """What is wrong, if anything."""
    if not ours.passed:
        return ours.output
    if len(ours.drivers) != 1 or not (next(iter(ours.drivers)).parent / "libsoftgpu.so").exists():  # as only ours has
        return f"it loaded {sorted(map(str, ours.drivers))}"
    if theirs and not theirs.passed:
        return f"it fails on NVIDIA's stack:\n{theirs.output}"
    if theirs and not (
        len(ours.numbers) == len(theirs.numbers)
        and all(
            math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE) for a, b in zip(ours.numbers, theirs.numbers, strict=True)
        )
    ):
        return f"it gives {ours.numbers}, and on NVIDIA's stack {theirs.numbers}"
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("doorbell", type=Path, help="the path of the doorbell command")
    parser.add_argument("names", nargs="*", default=NAMES, help="the clients (default: all)")
    parser.add_argument("--python", action="append", help="an interpreter to look for packages in; may be repeated")
    parser.add_argument("--soft", action="store_true", help="use the software GPU; this takes many minutes")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many to run at once")
    parser.add_argument("--timeout", type=int, default=60, help="seconds for each")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such client: {', '.join(sorted(unknown))}")
    if not options.soft and not Path("/dev/nvidiactl").exists():
        print("needs a real GPU")
        return EXIT_SKIPPED
    wrapper = [str(options.doorbell), "run", *(["--soft"] if options.soft else []), "--"]
    has_vendor = not options.soft and ctypes.util.find_library("cuda")

    problems = {}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        clients = find_clients(options, Path(folder))
        ours = {name: pool.submit(run, wrapper + command, options.timeout) for name, (_, command) in clients.items()}
        theirs = {name: pool.submit(run, clients[name][1], options.timeout) for name in clients if has_vendor}
        print(f"{'client':<23}{'uses':<26}{'result':<8}{'seconds':>8}{'NVIDIA':>8}  numbers compared")
        for name, (package, _) in clients.items():
            own, other = ours[name].result(), theirs[name].result() if has_vendor else None
            if problem := judge(own, other):
                problems[name] = problem
            comparison = f"{other.seconds:>8.1f}  {len(other.numbers)}" if other else ""
            print(
                f"{name:<23}{package:<26}{'FAIL' if problem else 'pass':<8}{own.seconds:>8.1f}{comparison}", flush=True
            )
    print("".join(f"\n{name}: {problem}\n" for name, problem in problems.items()), end="")
    print(f"{len(clients) - len(problems)} passed, {len(problems)} failed")
    return int(bool(problems)) if clients else EXIT_SKIPPED


if __name__ == "__main__":
    sys.exit(main())
