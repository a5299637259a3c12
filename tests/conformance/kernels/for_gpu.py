#!/usr/bin/env python3
"""Makes a module of the corpus into one for another GPU, without the kernels that ptxas refuses there.

usage: for_gpu.py PTXAS GPU MANIFEST INPUT.ptx OUTPUT.ptx

Beside the output it writes ptxas's cubin, and a manifest OUTPUT.txt of the cases that remain.
"""

import re
import subprocess
import sys
from pathlib import Path

KERNEL = re.compile(r"^(?:\.visible )?\.entry (\w+)\(.*?^}$\n", re.MULTILINE | re.DOTALL)


def without_refused(text: str, errors: str) -> str:
    lines = {int(line) for line in re.findall(r"line (\d+); (?:error|fatal)", errors)}

    def keep(kernel: re.Match[str]) -> str:
        first = text.count("\n", 0, kernel.start()) + 1
        return "" if lines & set(range(first, first + kernel[0].count("\n"))) else kernel[0]

    return KERNEL.sub(keep, text)


def main(ptxas: str, gpu: str, manifest: str, source: str, output: str) -> None:
    path = Path(output)
    text = re.sub(r"\.target sm_\w+", f".target {gpu}", Path(source).read_text())
    while True:
        path.write_text(text)
        command = [ptxas, f"-arch={gpu}", str(path), "-o", str(path.with_suffix(".cubin"))]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        if not done.returncode:
            break
        if (shorter := without_refused(text, done.stderr)) == text:
            sys.exit(done.stderr)
        text = shorter
    kernels = set(KERNEL.findall(text))
    cases = [line for line in Path(manifest).read_text().splitlines(keepends=True) if kernels & set(line.split()[1:2])]
    path.with_suffix(".txt").write_text("".join(cases))


if __name__ == "__main__":
    main(*sys.argv[1:])
