#!/usr/bin/env python3
"""Compares libcuda's symbols, and its answers to cuGetProcAddress, with recordings of NVIDIA's driver."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
ENTRY_POINTS = HERE / "../../../libcuda/api/entry/entry_points.txt"
RECORDED_VERSION = 13000
PER_THREAD = 2
NOT_INITIALIZED, NOT_SUPPORTED = 3, 801


def rows(name):
    return [line.split("\t") for line in (HERE / name).read_text().splitlines() if not line.startswith("#")]


def later_symbols():
    """Those of releases after the recording. newest_functions.py compares them with the toolkit."""
    listed = re.findall(r"^(\w+) +(\d+)(?: (pt..))?", ENTRY_POINTS.read_text(), re.MULTILINE)
    later = [(name, variant) for name, since, variant in listed if int(since) > RECORDED_VERSION]
    return {name for name, _ in later} | {f"{name}_{variant}" for name, variant in later if variant}


def check_symbols(path):
    listing = subprocess.run(["nm", "-D", "--defined-only", path], check=True, capture_output=True, text=True).stdout
    ours, wanted = {line.split()[-1] for line in listing.splitlines()}, {row[0] for row in rows("libcuda-exports.txt")}
    ours -= later_symbols()
    yield from (f"{name} is exported and should not be" for name in sorted(ours - wanted))
    yield from (f"{name} is not exported" for name in sorted(wanted - ours))


def look_up(library, name, version, flags):
    function = ctypes.c_void_p()
    result = library.cuGetProcAddress_v2(name.encode(), ctypes.byref(function), version, ctypes.c_uint64(flags), None)
    return result, function.value


def check_look_ups(library):
    symbol_at = {ctypes.cast(library[row[0]], ctypes.c_void_p).value: row[0] for row in rows("libcuda-exports.txt")}
    for name, version, flags, wanted_result, wanted_pointer in rows("proc-address-requests.tsv"):
        result, address = look_up(library, name, int(version), int(flags))
        symbol = symbol_at.get(address, "")
        if (result, "found" if address else "null") != (int(wanted_result), wanted_pointer):
            yield f"{name} at {version} gives {result} and {symbol or 'null'}"
        elif address and not re.fullmatch(rf"{name}(_v\d)?(_ptds|_ptsz)?", symbol):
            yield f"{name} at {version} gives {symbol}"
        elif address and int(flags) != PER_THREAD and "_pt" in symbol:
            yield f"{name} gives the per-thread {symbol} unasked"

    for name, version, flags, wanted in [
        ("cuMemcpyHtoD", 13000, PER_THREAD, "cuMemcpyHtoD_v2_ptds"),
        ("cuStreamGetCaptureInfo", 11030, 0, "cuStreamGetCaptureInfo_v2"),
        ("cuStreamGetCaptureInfo", 12020, PER_THREAD, "cuStreamGetCaptureInfo_v2_ptsz"),
        ("cuStreamGetCaptureInfo", 12030, 0, "cuStreamGetCaptureInfo_v3"),
        ("cuMemAdvise", 12010, 0, "cuMemAdvise"),
        ("cuMemAdvise", 12020, 0, "cuMemAdvise_v2"),
    ]:
        if (symbol := symbol_at.get(look_up(library, name, version, flags)[1])) != wanted:
            yield f"{name} at {version} with flags {flags} gives {symbol}, not {wanted}"


def check_refusals(library):
    if (result := library.cuMemFree_v2(ctypes.c_uint64(0))) != NOT_INITIALIZED:
        yield f"a call before cuInit gives {result}"
    if (result := library.cuGLInit()) != NOT_SUPPORTED:
        yield f"a function that is not implemented gives {result}"


def main():
    library = ctypes.CDLL(sys.argv[1])
    problems = [*check_symbols(sys.argv[1]), *check_look_ups(library), *check_refusals(library)]
    print("\n".join(problems) or "all symbols and look-ups agree")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
