#!/usr/bin/env python3
"""The cost of `doorbell check` beside `doorbell run --soft`: CPU time, elapsed time and peak memory.

usage: checking.py DOORBELL PROGRAM, where PROGRAM is built from checking.cu
"""

import os
import subprocess
import sys
import time

WORKLOADS = ["saxpy", "sparse", "product", "reduction", "histogram", "arithmetic", "launches"]
RUNS = 2


def measure(command: list[str]) -> tuple[float, float, int]:
    """CPU seconds, elapsed seconds and MiB."""
    start = time.monotonic()
    with subprocess.Popen(command) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss // 1024


def main(doorbell: str, program: str) -> None:
    print(f"{'':12}{'CPU s':>8}{'checked':>8}{'ratio':>7}{'elapsed ratio':>15}{'MiB':>7}{'checked':>8}")
    for name in WORKLOADS:
        plain, checked = (
            min(measure([doorbell, *mode, "--", program, name]) for _ in range(RUNS))
            for mode in (["run", "--soft"], ["check"])
        )
        print(
            f"{name:12}{plain[0]:8.2f}{checked[0]:8.2f}{checked[0] / plain[0]:7.1f}{checked[1] / plain[1]:15.1f}"
            f"{plain[2]:7}{checked[2]:8}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
