#!/usr/bin/env python3
"""Programs that we did not write, on the software model of one GPU.

Usage: on_card.py nvcc|tinygrad BUILD sm_XY
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
EXIT_SKIPPED = 77


def main() -> int:
    part, build, gpu = sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3]
    built = build / "tests/system/clients"

    def run(*command: str | Path, shows: str, fails: bool = False, **variables: str) -> None:
        wrapper: list[str | Path] = [build / "doorbell", "run", "--soft", "--gpu", gpu, "--explain", "--"]
        settings = os.environ | {"DOORBELL_CHECK_HAZARDS": "1", "DOORBELL_JIT": "native", "CUDA_CACHE_DISABLE": "1"}
        done = subprocess.run([*wrapper, *command], env=settings | variables, capture_output=True, text=True)
        output = done.stdout + done.stderr
        print(output)
        if bool(done.returncode) != fails or shows not in output:
            sys.exit(f"FAIL {command[-1]} on {gpu}")

    if part == "nvcc":
        run(built / "vector_add_every_gpu", shows="PASS", CUDA_DISABLE_PTX_JIT="1")
        run(built / "vector_add_every_gpu", shows="PASS", CUDA_FORCE_PTX_JIT="1")
        run(built / "vector_add_sm90", shows="cudaGetLastError(): 209", fails=True)  # no kernel image
        run(built / "occupancy", shows=" 0 wrong")
        return 0
    if not importlib.util.find_spec("tinygrad"):
        print("needs the Python package tinygrad, at the release in .ci/requirements.txt")
        return EXIT_SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        tinygrad = {"DEV": "NV", "LIBC_PATH": str(build / "libsoftgpu.so"), "CACHEDB": f"{folder}/cache"}
        for script in "tinygrad_jobs.py", "tinygrad_fields.py":
            run(sys.executable, "-B", FOLDER / script, shows=f"PASS on {gpu}", fails=False, **tinygrad)
    return 0


if __name__ == "__main__":
    sys.exit(main())
