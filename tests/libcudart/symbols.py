"""A runtime exports the names of libcudart/functions.txt, under its version, and all that NVIDIA's runtime does.

Usage: symbols.py LIBRARY RELEASE [NVIDIAS_LIBRARY]
"""

import subprocess
import sys
from pathlib import Path

LIST = Path(__file__).resolve().parents[2] / "libcudart/functions.txt"


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=30).stdout


def exports(library):
    rows = (line.split() for line in output("nm", "-D", "--defined-only", library).splitlines())
    return {name for _, kind, name in rows if kind != "A"}


def listed(release):
    for row in (line.split() for line in LIST.read_text().splitlines() if line[:1] not in "#["):
        if release in row[1].split(","):
            yield from (row[0], *([f"{row[0]}_{row[2]}"] if row[2] != "-" else []))


def main(library, release, *vendor):
    soname = f"libcudart.so.{release}"
    ours, wanted = exports(library), {f"{name}@@{soname}" for name in listed(release)}
    problems = [f"not listed: {name}" for name in ours - wanted] + [f"not exported: {name}" for name in wanted - ours]
    for path in vendor:
        problems += [f"only NVIDIA's has {name}" for name in exports(path) - ours]
    dynamic = output("readelf", "-d", library)
    if f"soname: [{soname}]" not in dynamic:
        problems.append("wrong SONAME")
    if "libcuda.so" in dynamic:
        problems.append("it must load without a driver")
    print("\n".join(sorted(problems)) or f"{len(ours)} symbols agree")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
