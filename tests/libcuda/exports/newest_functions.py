#!/usr/bin/env python3
"""Every function of the newest toolkit's headers is exported, and cuGetProcAddress finds it from the right version.

Usage: newest_functions.py LIBCUDA INCLUDE_FOLDER
"""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

from check_exports import PER_THREAD, RECORDED_VERSION, later_symbols, look_up

INVALID_VALUE = 1
MINOR_STEP = 10


def declared_symbols(include):
    for defines in ([], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]):
        command = ["cc", "-E", "-P", *defines, include / "cuda.h"]
        text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        yield from re.findall(r"(?<!inline )CUresult\s+(cu\w+)\s*\(", text)


def check_versions(library, include):
    types = re.findall(r"\*PFN_(cu\w+?)_v(\d+)(_pt..)?\)", (include / "cudaTypedefs.h").read_text())
    later = [(name, int(version), variant) for name, version, variant in types if int(version) > RECORDED_VERSION]
    if not later:
        yield "the toolkit has no later functions"
    for name, version, variant in later:
        flags = PER_THREAD if variant else 0
        found = look_up(library, name, version, flags)[1]
        if not found or found == look_up(library, name, version - MINOR_STEP, flags)[1]:
            yield f"{name} is not new in {version}"
        if variant and found == look_up(library, name, version, 0)[1]:
            yield f"{name} has no per-thread variant"


def check_limit(library, include):
    newest = int(re.search(r"#define CUDA_VERSION (\d+)", (include / "cuda.h").read_text())[1])
    reported = ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(reported))
    if reported.value != newest:
        yield f"the driver reports {reported.value}, not {newest}"
    if look_up(library, "cuInit", newest + MINOR_STEP, 0) != (INVALID_VALUE, None):
        yield "a version later than the driver's is not refused"


def main():
    library, include = ctypes.CDLL(sys.argv[1]), Path(sys.argv[2])
    declared = set(declared_symbols(include))
    problems = [f"{name} is not exported" for name in sorted(declared) if not hasattr(library, name)]
    problems += [f"{name} is not in the toolkit" for name in sorted(later_symbols() - declared)]
    problems += [*check_versions(library, include), *check_limit(library, include)]
    print("\n".join(problems) or f"{len(declared)} functions agree")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
