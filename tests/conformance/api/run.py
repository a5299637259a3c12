#!/usr/bin/env python3
"""Records or checks the transcripts of the conformance programs. The environment chooses the stack."""

import argparse
import difflib
import fnmatch
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from waivers import Setting, Waivers

FOLDER = Path(__file__).resolve().parent
RECORDS = FOLDER / "expected"
INDEX_BYTES = 256
STDERR_SHOWN = 1000

# These programs show the version, or ask for names that came later, so the driver poses as that of the records.
RECORDED_VERSION = "13.0"
VERSIONED = {
    "device_attributes",
    "drv_error_names",
    "drv_green",
    "drv_green_splits",
    "drv_init",
    "drv_jit",
    "drv_proc_address",
    "rt_error_names",
    "rt_last_error",
}

# Which image fits is recorded for one GPU, and GPUs before it have no clusters.
RECORDED_ARCHITECTURE = 90
CLUSTER_PROGRAMS = ("rt_clusters", "rt_block_size")

# Variables that change a transcript. Only the table may set them.
CLEARED = (
    "CUDA_CACHE_",
    "CUDA_FORCE_",
    "CUDA_DISABLE_",
    "CUDA_MODULE_",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_DEVICE_MAX_CONNECTIONS",
    "XDG_CACHE_HOME",
)


class Case(NamedTuple):
    name: str
    program: str
    settings: list[str]


def read_table(name: str) -> list[list[str]]:
    return [row for line in (FOLDER / name).read_text().splitlines() if (row := shlex.split(line, comments=True))]


def environment(case: Case, tmp: Path) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith(CLEARED)}
    env.update(HOME=f"{tmp}/home", CUDA_CACHE_PATH=f"{tmp}/cache")
    env.setdefault("CUDA_LOG_FILE", f"{tmp}/log")
    for name in ("LD_LIBRARY_PATH", "LD_PRELOAD"):  # Programs run in the build folder.
        if name in env:
            env[name] = ":".join(os.path.abspath(path) for path in env[name].split(":") if path)
    if case.program in VERSIONED:
        env["DOORBELL_DRIVER_VERSION"] = RECORDED_VERSION
    for setting in case.settings:
        if setting.startswith("-"):
            env.pop(setting[1:], None)
        else:
            name, value = setting.split("=", 1)
            env[name] = value.replace("{tmp}", str(tmp))
    return env


def decode(data: bytes | None) -> str:
    return (data or b"").decode(errors="backslashreplace")


def execute(program: Path, env: dict[str, str], timeout: float) -> tuple[str, str]:
    """Returns stdout with a last line that tells how the program ended, and stderr."""
    try:
        done = subprocess.run(
            [program],
            cwd=program.parent,
            env=env,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except subprocess.TimeoutExpired as expired:
        return f"{decode(expired.stdout)}exit: timeout\n", decode(expired.stderr)
    except OSError as error:
        return "exit: not started\n", f"{error}\n"
    end = done.returncode if done.returncode >= 0 else f"signal {-done.returncode}"
    return f"{decode(done.stdout)}exit: {end}\n", decode(done.stderr)


def cache_report(tmp: Path) -> str:
    """An index is small and compiled code is not, so the sizes tell them apart in any layout."""
    lines = []
    for folder in ("cache", "home", "home/.nv/ComputeCache"):
        sizes = [path.stat().st_size for path in (tmp / folder).rglob("*") if path.is_file()]
        large = max(sizes, default=0) > INDEX_BYTES
        lines.append(f"files under {folder}: {'>0' if sizes else '==0'}\n")
        lines.append(f"files over {INDEX_BYTES} bytes under {folder}: {'>0' if large else '==0'}\n")
    lines.append(f"plain file is intact: {'yes' if (tmp / 'file').is_file() else 'no'}\n")
    return "".join(lines)


def transcript(case: Case, options: argparse.Namespace) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as name:
        tmp = Path(name)
        (tmp / "home").mkdir()
        (tmp / "cache").mkdir()
        (tmp / "file").touch()
        (tmp / "log").touch()
        program = options.build.resolve() / (case.program + (".static" if options.static else ""))
        env = environment(case, tmp)
        text, errors = execute(program, env, options.timeout)
        if case.name.startswith("cache_"):
            again, _ = execute(program, env, options.timeout)
            text = f"{cache_report(tmp)}second run is the same: {'yes' if again == text else 'no'}\n{text}"
        return text, (tmp / "log").read_text(errors="backslashreplace") + errors


def find_setting(options: argparse.Namespace) -> Setting:
    """Asks the stack what it is. Only Doorbell has the software GPU beside its driver."""
    with tempfile.TemporaryDirectory() as tmp:
        env = environment(Case("stack", "stack", []), Path(tmp))
        text, errors = execute(options.build.resolve() / "stack", env, options.timeout)
    if not text.endswith("exit: 0\n"):
        sys.exit(f"cannot find the card:\n{text}{errors}")
    facts = dict(line.split(": ", 1) for line in text.splitlines())
    return Setting(
        card=facts["card"] if options.expected.resolve() == RECORDS else None,
        doorbell=(Path(facts["library"]).parent / "libsoftgpu.so").exists(),
        runtime="static" if options.static else "doorbell",
        driver=facts["driver"],
        architecture=int(facts["architecture"]),
    )


def applies(case: Case, architecture: int) -> bool:
    if case.program.startswith(("selection_", "drv_green", "rt_nested")):
        return architecture == RECORDED_ARCHITECTURE
    return case.program not in CLUSTER_PROGRAMS or architecture >= RECORDED_ARCHITECTURE


def run_case(case: Case, options: argparse.Namespace, waivers: Waivers, setting: Setting) -> str:
    """Returns what is wrong with the case, or an empty string."""
    text, errors = transcript(case, options)
    path, lines = options.expected / f"{case.name}.txt", text.splitlines()
    if options.mode == "record":
        path.write_text(text)
        problem = [] if text.endswith("exit: 0\n") else lines[-3:]
    elif not path.exists():
        problem = [f"no record at {path}"]
    else:
        if case.program in VERSIONED:
            setting = setting._replace(driver=RECORDED_VERSION)
        wanted, problem = waivers.apply(case.name, setting, path.read_text().splitlines(), lines)
        problem += list(difflib.unified_diff(wanted, lines, "expected", "actual", n=0, lineterm=""))
    return "\n".join([f"FAIL {case.name}", *problem, errors[-STDERR_SHOWN:]]) if problem else ""


def select(options: argparse.Namespace, parser: argparse.ArgumentParser) -> list[Case]:
    cases = [Case(row[0], row[1], row[2:]) for row in read_table("cases")]
    if options.static:
        cases = [case for case in cases if not (FOLDER / f"{case.program}.c").exists()]
    for pattern in options.names:
        if not any(fnmatch.fnmatchcase(case.name, pattern) for case in cases):
            parser.error(f"no case matches {pattern}")
    cases = [case for case in cases if any(fnmatch.fnmatchcase(case.name, p) for p in options.names or ["*"])]
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0") != "0":  # Keep to the device the caller chose.
        for case in [c for c in cases if any(s.startswith("CUDA_VISIBLE_DEVICES=") for s in c.settings)]:
            print(f"SKIP {case.name}: the caller has set CUDA_VISIBLE_DEVICES")
            cases.remove(case)
    return cases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the built programs")
    parser.add_argument("mode", choices=("record", "check"))
    parser.add_argument("names", nargs="*", default=[], help="case names or glob patterns (default: all)")
    parser.add_argument("-j", type=int, default=1, metavar="N", help="cases to run at once")
    parser.add_argument("--static", action="store_true", help="the programs that hold NVIDIA's static runtime")
    parser.add_argument("--expected", type=Path, default=RECORDS, help="the folder of records")
    parser.add_argument("--timeout", type=float, default=20, help="seconds for each run of a program")
    options = parser.parse_intermixed_args()
    cases = select(options, parser)
    try:
        waivers = Waivers((FOLDER / "differences").read_text(), [row[0] for row in read_table("cases")])
    except ValueError as error:
        sys.exit(str(error))
    setting = find_setting(options)
    if left_out := [case for case in cases if not applies(case, setting.architecture)]:
        print(f"SKIP {len(left_out)} cases that do not apply to sm_{setting.architecture}")
        cases = [case for case in cases if case not in left_out]
    if options.mode == "record":
        options.expected.mkdir(parents=True, exist_ok=True)

    failed = 0
    alone = [case for case in cases if case.name.startswith("fault_")]
    for group, workers in (([case for case in cases if case not in alone], options.j), (alone, 1)):
        with ThreadPoolExecutor(workers) as pool:
            for problem in pool.map(lambda case: run_case(case, options, waivers, setting), group):
                failed += bool(problem)
                print(problem, end="", flush=True)
    print(f"{len(cases) - failed} {'recorded' if options.mode == 'record' else 'passed'}, {failed} failed")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
