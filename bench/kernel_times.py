#!/usr/bin/env python3
"""Times the JIT's code against ptxas's, on the apps of the kernel corpus and on the kernels in bench/kernels.

Both compile the same PTX, and both cubins run on NVIDIA's driver. ptxas's results are recorded first, and ours must
agree with them. It needs nvcc, and `ninja -C build stack tests/conformance/kernels/harness`.
It takes some minutes, since one core makes gigabytes of input and hashes the output.
"""

import argparse
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compare import BENCH, CORPUS, KERNELS, Command, rows_of, vendor_driver


def compile_both(source: Path, doorbell: Path, folder: Path) -> None:
    text = folder / f"{source.stem}.ptx"
    rows_of(["nvcc", "-std=c++17", "-arch=compute_90", f"-I{CORPUS}", "-ptx", source, "-o", text])
    rows_of(["ptxas", "-arch=sm_90", text, "-o", text.with_suffix(".ptxas.cubin")])
    rows_of([doorbell, "compile", text, "-o", text.with_suffix(".ours.cubin")])


def measure(harness: Command, folder: Path) -> list[dict[str, float]]:
    """The milliseconds of each kernel, for ptxas and for us."""
    own = folder / "own.txt"
    own.write_text("".join(f"{row[0]}\n" for row in rows_of([CORPUS / "manifest.sh", BENCH / "kernels"])))
    theirs, ours = (sorted(folder.glob(f"*.{compiler}.cubin")) for compiler in ("ptxas", "ours"))
    rows_of([*harness, "record", own, folder, *(path for path in theirs if not path.name.startswith("apps_"))])
    manifest = folder / "manifest.txt"
    manifest.write_text((CORPUS / "manifest.txt").read_text() + own.read_text())
    for record in (CORPUS / "expected").glob("apps_*"):
        (folder / record.name).write_text(record.read_text())
    timed = (rows_of([*harness, "time", manifest, folder, *cubins])[1:] for cubins in (theirs, ours))
    return [{row[1]: float(row[2]) for row in rows} for rows in timed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=Path("build"))
    build = parser.parse_args().build
    sources = [*CORPUS.glob("apps_*.cu"), *(BENCH / "kernels").glob("*.cu")]
    with tempfile.TemporaryDirectory() as folder:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda source: compile_both(source, build / "doorbell", Path(folder)), sources))
        theirs, ours = measure(["env", f"LD_PRELOAD={vendor_driver()}", build / KERNELS / "harness"], Path(folder))
    ratios = {kernel: theirs[kernel] / ours[kernel] for kernel in ours}
    print(f"{'kernel':24}{'ours, ms':>10}{'ptxas, ms':>11}{'ratio':>7}")
    for kernel in sorted(ratios, key=ratios.__getitem__):
        print(f"{kernel:24}{ours[kernel]:10.4f}{theirs[kernel]:11.4f}{ratios[kernel]:7.2f}")
    print(f"{len(ratios)} kernels: geometric mean {statistics.geometric_mean(ratios.values()):.3f}")


if __name__ == "__main__":
    main()
