#!/usr/bin/env python3
"""Runs the unchanged vector_add.cu on this stack in each way that a user can, and in the ways that must fail.

It needs only the built programs, and prints one table. Each run also checks that no NVIDIA library was loaded.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

PROGRAMS = "tests/system/clients"
RELEASES = ("12", "13", "newest")
EXIT_SKIPPED = 77
INSUFFICIENT_DRIVER, NO_KERNEL_IMAGE = ": 35\n", ": 209\n"
NVIDIA_NAMES = re.compile(r"lib(cuda|nvidia|nvJitLink|nvrtc)")


@dataclass
class Check:
    title: str
    program: str
    way: str = "run"
    variables: dict[str, str] = field(default_factory=dict)
    prints: str = "PASS\n"
    logs: str = ""  # a regular expression, for the log and the cache's trace
    cache: str = ""  # checks that name the same cache share it
    stores: bool = False

    @property
    def release(self) -> str:
        return next((name for name in RELEASES if self.program.startswith(name)), "13")


CHECKS = [
    Check("doorbell run", "sm90"),
    Check("LD_PRELOAD of libcudart alone", "sm90", way="preload"),
    Check("linked against this stack", "linked", way="plain"),
    Check("compute_80 PTX alone", "ptx80", logs=r"cache: .*miss", cache="warm", stores=True),
    Check("the same again, from the cache", "ptx80", logs=r"cache: .*hit", cache="warm", stores=True),
    Check("the same with the cache disabled", "ptx80", variables={"CUDA_CACHE_DISABLE": "1"}),
    Check("SASS is preferred to PTX", "sm90_ptx80"),
    Check("the JIT forced", "sm90_ptx80", variables={"CUDA_FORCE_PTX_JIT": "1"}, logs=r"cache: .*miss", stores=True),
    Check("sm_80 SASS alone: no kernel image", "sm80", prints=NO_KERNEL_IMAGE, logs=r"-gencode"),
    Check(
        "driver 12.4: insufficient driver",
        "sm90",
        variables={"DOORBELL_DRIVER_VERSION": "12.4"},
        prints=INSUFFICIENT_DRIVER,
        logs=r"CUDA 13 .*driver API 13\.0 .*libcuda\.so\.1 offers 12\.4",
    ),
    Check("NVIDIA's static runtime", "static"),
    Check("CUDA 12", "12_shared"),
    Check("CUDA 12 on driver 12.4", "12_shared", variables={"DOORBELL_DRIVER_VERSION": "12.4"}),
    Check("CUDA 12, NVIDIA's static runtime", "12_static"),
    Check("the newest nvcc with no options", "newest_default", logs=r"cache: .*miss", stores=True),
]


def run(check: Check, program: Path, stack: Path, soft: bool, folder: Path) -> str:
    """Returns what is wrong, or an empty string."""
    cache = folder / f"cache {check.cache or check.title}"
    preloads = [stack / "libsoftgpu.so"] * soft + [stack / "libcudart.so.13"] * (check.way == "preload")
    env = {name: value for name, value in os.environ.items() if name in ("PATH", "CUDA_VISIBLE_DEVICES")}
    env.update(check.variables, HOME=str(folder), CUDA_CACHE_PATH=str(cache), LD_PRELOAD=":".join(map(str, preloads)))
    env.update(CUDA_LOG_FILE="stderr", DOORBELL_DEBUG="cache", DOORBELL_JIT="native", LD_DEBUG="files")
    command = [f"{stack}/doorbell", "run", "--"] * (check.way == "run") + [str(program)]
    try:
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)
    except subprocess.TimeoutExpired:
        return "it did not end"
    loaded = [Path(path) for path in re.findall(r"calling init: (.*)", done.stderr)]
    foreign = [str(path) for path in loaded if NVIDIA_NAMES.match(path.name) and path.parent.resolve() != stack]
    log = "\n".join(line for line in done.stderr.splitlines() if line.startswith("doorbell:"))
    if not done.stdout.endswith(check.prints) or done.returncode != (check.prints != "PASS\n"):
        return f"status {done.returncode}, printed {done.stdout!r}\n{log}"
    if foreign or not any(path.name == "libcuda.so.1" for path in loaded):
        return f"it ran on {foreign}"
    if not re.search(check.logs, log):
        return f"the log lacks /{check.logs}/\n{log}"
    if any(path.is_file() for path in cache.rglob("*")) != check.stores:
        return "the cache is empty" if check.stores else "the cache was written"
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help=f"the build folder: the stack, with the programs in {PROGRAMS}")
    parser.add_argument("--soft", action="store_true", help="use the software GPU")
    parser.add_argument("--release", choices=RELEASES, help="only the programs of that CUDA release")
    options = parser.parse_args()
    if not options.soft and not Path("/dev/nvidiactl").exists():
        print("needs a real GPU")
        return EXIT_SKIPPED
    stack, failed = options.build.resolve(), 0
    checks = [check for check in CHECKS if options.release in (None, check.release)]
    with tempfile.TemporaryDirectory() as folder:
        for check in checks:
            problem = run(check, stack / PROGRAMS / f"vector_add_{check.program}", stack, options.soft, Path(folder))
            failed += bool(problem)
            print(f"{check.title:<40}{f'FAIL: {problem}' if problem else 'pass'}", flush=True)
    print(f"{len(checks) - failed} passed, {failed} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
