#!/usr/bin/env python3
"""On a real GPU, compares what torch.profiler lists on this stack with what it lists on NVIDIA's."""

import argparse
import subprocess
import sys
from pathlib import Path

LONG_US, TOLERANCE = 50, 0.05
CLIENT = [sys.executable, str(Path(__file__).with_name("torch_profile.py")), "--large"]


def listed(command: list[str]) -> dict[tuple[str, str], tuple[int, float]]:
    """The count and the median time of each kind of work, by phase and name."""
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=120).stdout.splitlines()
    rows = [line.split("\t") for line in lines if line.startswith("WORK\t")]
    return {(phase, name): (int(count), float(time)) for _, phase, name, count, time in rows}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("doorbell", help="the path of the doorbell command")
    ours, theirs = listed([parser.parse_args().doorbell, "run", "--", *CLIENT]), listed(CLIENT)
    failed = 0
    print(f"{'':<6}{'count':>11}{'Doorbell':>10}{'NVIDIA':>10}")
    for phase, name in sorted(ours | theirs):
        (count, time), (wanted_count, wanted) = (stack.get((phase, name), (0, 0)) for stack in (ours, theirs))
        is_timed = wanted > LONG_US and not name.startswith("Mem")
        is_wrong = count != wanted_count or (is_timed and abs(time / wanted - 1) > TOLERANCE)
        failed += is_wrong
        figures = f"{count:6}{wanted_count:5}{time:10.1f}{wanted:10.1f} {'WRONG' if is_wrong else 'us':<6}"
        print(f"{phase:<6}{figures}{name[:90]}")
    print(f"{len(ours | theirs) - failed} passed, {failed} failed")
    return int(failed > 0 or not theirs)


if __name__ == "__main__":
    sys.exit(main())
