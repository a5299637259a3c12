#!/usr/bin/env python3
"""Runs the whole corpus on the software model of one GPU, from ptxas's cubins and through the JIT.

usage: all_on_gpu.py BUILD sm_XY
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import for_gpu

FOLDER = Path(__file__).resolve().parent
CHECKING = {"DOORBELL_CHECK_HAZARDS": "1", "DOORBELL_JIT": "native", "CUDA_CACHE_DISABLE": "1"}


def main(build: Path, gpu: str) -> int:
    built = build / "tests/conformance/kernels"
    status = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        modules, cases = [], []
        for source in sorted(FOLDER.glob("*.cu")):
            module = folder / f"{source.stem}.ptx"
            for_gpu.main("ptxas", gpu, str(FOLDER / "manifest.txt"), str(built / module.name), str(module))
            own = module.with_suffix(".txt").read_text().splitlines(keepends=True)
            if own := [case for case in own if case.split()[0] == source.stem]:
                modules.append(module)
                cases += own
        manifest = folder / "manifest.txt"
        manifest.write_text("".join(cases))
        harness: list[str | Path] = [build / "doorbell", "run", "--soft", "--gpu", gpu, "--", built / "harness"]
        for suffix in ".cubin", ".ptx":
            print(f"{gpu}, {suffix}:", flush=True)
            files = [module.with_suffix(suffix) for module in modules]
            command = [*harness, "check", manifest, FOLDER / "expected", *files]
            status |= subprocess.run(command, env=os.environ | CHECKING, check=False).returncode
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2]))
