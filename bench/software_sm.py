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
    for name, (time, _) in ours.items():
        print(f"{name:12}{time:8.1f}" + (f"{theirs[name][0]:8.1f}{theirs[name][0] / time:7.1f}" if other else ""))
    if other:
        print(f"{'geometric mean':28}{statistics.geometric_mean(theirs[name][0] / ours[name][0] for name in ours):7.1f}")
    if different := [name for name in theirs if theirs[name][1] != ours[name][1]]:
        raise SystemExit(f"the results differ: {', '.join(different)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
