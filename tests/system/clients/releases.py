#!/usr/bin/env python3
"""Installs the newest releases of CUDA's clients, and runs a job of each on the software GPU against the CPU.

A job fails if it is wrong, if it loads a libcuda that is not ours, or if it launches no kernel. The end of the report
lists each unsupported call and unknown private table that a job asked for, whether or not it could do without.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import libraries
from environments import Environment

FOLDER = Path(__file__).resolve().parent
LAUNCH = re.compile(r"api: cu(?:Graph)?Launch(?!Host)\w*\(")
MISSING = re.compile(r"\b(cu\w+) is not supported|(private table .*?) is not known")

COMPILER = ["nvidia-cuda-nvcc", "nvidia-cuda-runtime", "nvidia-cuda-cccl"]
LIBRARIES = ["nvidia-cublas", "nvidia-cudnn-cu13", "nvidia-cuda-nvrtc", "nvidia-nccl-cu13"]
MORE_LIBRARIES = ["nvidia-cusolver", "nvidia-cusparse", "nvidia-cufft", "nvidia-curand", "nvidia-nvjitlink"]
BINDINGS = ["cupy-cuda13x", "onnxruntime-gpu", "onnx", "numba-cuda"]

# PyTorch pins the libraries that it was built with, so it has an environment of its own.
TOOLKIT = Environment("toolkit", pypi=COMPILER + LIBRARIES + MORE_LIBRARIES + BINDINGS)
TORCH = Environment("torch", pypi=["torch", "numpy", "transformers", "gguf", "sentencepiece", "nvidia-ml-py"])
JAX = Environment("jax", pypi=["jax[cuda13]"])
PYCUDA = Environment("pycuda", conda=["pycuda", "cuda-nvcc-impl", "cuda-cudart-dev"])
LLAMA = Environment("llama", conda=["llama.cpp=*=cuda*"])


@dataclass
class Job:
    package: str  # whose version the report gives
    environments: list[Environment]
    prepare: Callable[[list[Environment], Path], list[str]]  # builds what it needs in a folder, and gives the command
    gpus: int = 1


def script(name: str) -> Callable[[list[Environment], Path], list[str]]:
    return lambda environments, _: [str(environments[0].python), str(FOLDER / name)]


def distributed(way: str) -> Callable[[list[Environment], Path], list[str]]:
    """In a network namespace, so that its ports are its own and nothing leaves the machine."""
    ranks = script("torch_distributed.py")
    return lambda environments, folder: ["unshare", "--map-root-user", "--net", *ranks(environments, folder), way]


def by_nvcc(source: str, *linked: str) -> Callable[[list[Environment], Path], list[str]]:
    """With no option about GPUs, as a new user would."""

    def prepare(environments: list[Environment], folder: Path) -> list[str]:
        parts = environments[0].nvidia_folders()
        nvcc = next(part / "bin/nvcc" for part in parts if (part / "bin/nvcc").exists())
        paths = [f"{option}{part / kind}" for part in parts for option, kind in (("-I", "include"), ("-L", "lib"))]
        program = str(folder / Path(source).stem)
        subprocess.run([nvcc, "-O1", FOLDER / source, *paths, *(f"-l:{n}" for n in linked), "-o", program], check=True)
        return [program]

    return prepare


def openacc(_: list[Environment], folder: Path) -> list[str]:
    """GCC would check its PTX with any ptxas that it finds, for a GPU that ptxas has dropped."""
    offload = ["-foffload=nvptx-none", "-foffload-options=nvptx-none=-Wa,--no-verify"]
    options = ["-O2", "-no-pie", "-fopenacc", *offload, "-fcf-protection=none", "-fno-stack-protector"]
    subprocess.run(["gcc", *options, FOLDER / "openacc_jacobi.cc", "-o", folder / "jacobi"], check=True)
    return [str(folder / "jacobi")]


def llama(environments: list[Environment], _: Path) -> list[str]:
    programs, converter = environments
    return [sys.executable, str(FOLDER / "llama_f16.py"), str(programs.prefix), str(converter.python)]


JOBS = {
    "nvcc": Job("nvidia-cuda-nvcc", [TOOLKIT], by_nvcc("thrust_algorithms.cu")),
    "cublas": Job("nvidia-cublas", [TOOLKIT], by_nvcc("cublas_sweep.cu", "libcublas.so.13", "libcublasLt.so.13")),
    "cudnn": Job("nvidia-cudnn-cu13", [TOOLKIT], by_nvcc("cudnn_sweep.cu", "libcudnn.so.9")),
    "nccl": Job("nvidia-nccl-cu13", [TOOLKIT], by_nvcc("nccl_all_reduce.cu", "libnccl.so.2"), gpus=2),
    "cupy": Job("cupy-cuda13x", [TOOLKIT], script("cupy_libraries.py")),
    "onnxruntime": Job("onnxruntime-gpu", [TOOLKIT], script("onnx_inference.py")),
    "numba": Job("numba-cuda", [TOOLKIT], script("numba_kernels.py")),
    "torch": Job("torch", [TORCH], script("torch_autocast.py")),
    "profiler": Job("torch", [TORCH], script("torch_profile.py")),
    "jax": Job("jax", [JAX], script("jax_jit.py")),
    "jax-profiler": Job("jax", [JAX], script("jax_profile.py")),
    "devices": Job("torch", [TORCH], script("torch_devices.py"), gpus=2),
    "peers-2": Job("nvidia-nccl-cu13", [TORCH], distributed("peers"), gpus=2),
    "peers-4": Job("nvidia-nccl-cu13", [TORCH], distributed("peers"), gpus=4),
    "shm-2": Job("nvidia-nccl-cu13", [TORCH], distributed("shared-memory"), gpus=2),
    "shm-4": Job("nvidia-nccl-cu13", [TORCH], distributed("shared-memory"), gpus=4),
    "sockets": Job("nvidia-nccl-cu13", [TORCH], distributed("sockets"), gpus=2),
    "killed-rank": Job("nvidia-nccl-cu13", [TORCH], distributed("killed"), gpus=2),
    "transformers": Job("transformers", [TORCH], script("transformers_distilgpt2.py")),
    "triton": Job("triton", [TORCH], script("triton_kernels.py")),
    "pycuda": Job("pycuda", [PYCUDA], script("pycuda_kernels.py")),
    "llama": Job("llama.cpp", [LLAMA, TORCH], llama),
    "openacc": Job("gcc", [], openacc),
}


def version_of(job: Job) -> str:
    if job.environments:
        return job.environments[0].version_of(job.package)
    return subprocess.check_output([job.package, "-dumpfullversion"], text=True).strip()


def run(job: Job, options: argparse.Namespace) -> libraries.Outcome:
    variables = {"DOORBELL_DEBUG": "api", "DOORBELL_JIT": "native", "NCCL_SOCKET_IFNAME": "lo"}
    if job.environments:
        variables |= job.environments[0].variables()
    with tempfile.TemporaryDirectory() as folder:
        try:
            command = job.prepare(job.environments, Path(folder))
        except subprocess.CalledProcessError as error:
            return libraries.Outcome(False, 0, [], set(), f"it was not built: {error}", "")
        wrapper = [str(options.doorbell), "run", "--soft", "--gpus", str(job.gpus), "--"]
        return libraries.run(wrapper + command, options.timeout, variables | {"CUDA_CACHE_PATH": f"{folder}/cache"})


def parse_options() -> argparse.Namespace:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("doorbell", type=Path, help="the path of the doorbell command")
    parser.add_argument("names", nargs="*", default=list(JOBS), help="the jobs (default: all)")
    parser.add_argument("--cache", type=Path, default=caches / "doorbell-clients", help="where the packages go")
    parser.add_argument("--pins", type=Path, help="a pip requirements file that replaces the toolkit's packages")
    parser.add_argument("--no-update", action="store_true", help="keep the releases that the cache has")
    parser.add_argument("--timeout", type=int, default=900, help="seconds for each job")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(JOBS):
        parser.error(f"no such job: {', '.join(sorted(unknown))}. These exist: {', '.join(JOBS)}")
    if not shutil.which("micromamba"):
        parser.error("micromamba is not on the PATH; it installs Python, llama.cpp and PyCUDA from conda-forge")
    return options


def main() -> int:
    options = parse_options()
    if options.pins:
        TOOLKIT.name, TOOLKIT.pypi = "pinned", re.findall(r"^[^#\s]+", options.pins.read_text(), re.MULTILINE)
    jobs = {name: JOBS[name] for name in options.names}
    for environment in {used.name: used for job in jobs.values() for used in job.environments}.values():
        environment.install(options.cache.resolve(), updates=not options.no_update and not options.pins)

    problems, askers = {}, defaultdict(list)
    print(f"{'job':<14}{'uses':<34}{'result':<8}{'launches':>8}{'seconds':>9}")
    for name, job in jobs.items():
        outcome = run(job, options)
        launches = len(LAUNCH.findall(outcome.log))
        if problem := libraries.judge(outcome, None) or ("" if launches else "it launched no kernel"):
            problems[name] = problem
        for missing in {call or table for call, table in MISSING.findall(outcome.log)}:
            askers[missing].append(name)
        uses = f"{job.package} {version_of(job)}"
        print(f"{name:<14}{uses:<34}{'FAIL' if problem else 'pass':<8}{launches:>8}{outcome.seconds:>9.1f}", flush=True)

    print("".join(f"\n{name}: {problem}\n" for name, problem in problems.items()))
    print(f"Unsupported calls and unknown private tables that were asked for: {len(askers) or 'none'}")
    for missing, names in sorted(askers.items()):
        print(f"    {missing}: {', '.join(names)}")
    print(f"{len(jobs) - len(problems)} passed, {len(problems)} failed")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
