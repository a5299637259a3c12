#!/usr/bin/env python3
"""The software GPU's time for each kind of kernel, in milliseconds of one core, and the gain over another build.

usage: software_sm.py PROGRAM DOORBELL [OTHER_DOORBELL], where PROGRAM is built from software_sm.cu
"""

import os
import statistics
import subprocess
import sys


def measure(doorbell: str, program: str) -> dict[str, tuple[float, str]]:
    """The milliseconds and the digest of each kind."""
    lines = subprocess.check_output([doorbell, "run", "--soft", "--", program], text=True).splitlines()
    return {name: (float(time), digest) for name, time, digest in map(str.split, lines)}


def main(program: str, doorbell: str, other: str = "") -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    ours, theirs = measure(doorbell, program), measure(other, program) if other else {}
    print(f"{'':12}{'ms':>8}" + (f"{'other':>8}{'gain':>7}" if other else ""))
    for name, (time, digest) in ours.items():
        line = f"{name:12}{time:8.1f}"
        if other:
            other_time, other_digest = theirs[name]
            line += f"{other_time:8.1f}{other_time / time:7.1f}" + ("" if digest == other_digest else "  other results")
        print(line)
    if other:
        gain = statistics.geometric_mean(theirs[name][0] / ours[name][0] for name in ours)
        print(f"{'geometric mean':28}{gain:7.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
