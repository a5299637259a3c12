#!/usr/bin/env python3
"""Times the JIT's code against ptxas's, on the apps of the kernel corpus and on the kernels in bench/kernels.

Both compile the same PTX, and both cubins run on NVIDIA's driver. ptxas's results are recorded first, and ours must
agree with them. It needs nvcc, and `ninja -C build stack tests/conformance/kernels/harness`.
"""

import argparse
import statistics
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compare import BENCH, CORPUS, KERNELS, Command, rows_of, vendor_driver


def compile_both(source: Path, doorbell: Path, folder: Path) -> None:
    text = folder / f"{source.stem}.ptx"
    rows_of(["nvcc", "-std=c++17", "-arch=compute_90", f"-I{CORPUS}", "-ptx", source, "-o", text])
    rows_of(["ptxas", "-arch=sm_90", text, "-o", text.with_suffix(".ptxas.cubin")])
    rows_of([doorbell, "compile", text, "-o", text.with_suffix(".ours.cubin")])


def measure(harness: Command, folder: Path) -> dict[str, list[float]]:
    """The milliseconds of each kernel, for us and for ptxas."""
    own = folder / "own.txt"
    own.write_text("".join(f"{row[0]}\n" for row in rows_of([CORPUS / "manifest.sh", BENCH / "kernels"])))
    cubins = sorted(folder.glob("*.cubin"))  # so the two compilers take turns, and ours is first
    recorded = (path for path in cubins[1::2] if not path.name.startswith("apps_"))
    rows_of([*harness, "record", own, folder, *recorded])
    manifest = folder / "manifest.txt"
    manifest.write_text((CORPUS / "manifest.txt").read_text() + own.read_text())
    for record in (CORPUS / "expected").glob("apps_*"):
        (folder / record.name).write_text(record.read_text())
    times = defaultdict(list)
    for _, kernel, milliseconds, *_ in rows_of([*harness, "time", manifest, folder, *cubins])[1:]:
        times[kernel].append(float(milliseconds))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"))
    build = parser.parse_args().build
    sources = [*CORPUS.glob("apps_*.cu"), *(BENCH / "kernels").glob("*.cu")]
    with tempfile.TemporaryDirectory() as folder:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda source: compile_both(source, build / "doorbell", Path(folder)), sources))
        times = measure(["env", f"LD_PRELOAD={vendor_driver()}", build / KERNELS / "harness"], Path(folder))
    ratios = {kernel: theirs / ours for kernel, (ours, theirs) in times.items()}
    print(f"{'kernel':24}{'ours, ms':>10}{'ptxas, ms':>11}{'ratio':>7}")
    for kernel in sorted(ratios, key=ratios.__getitem__):
        print(f"{kernel:24}{times[kernel][0]:10.4f}{times[kernel][1]:11.4f}{ratios[kernel]:7.2f}")
    print(f"{len(ratios)} kernels: geometric mean {statistics.geometric_mean(ratios.values()):.3f}")


if __name__ == "__main__":
    main()
