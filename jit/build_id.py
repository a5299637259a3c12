"""Writes jit_build_id(): a hash of every source that shapes a cubin.

Usage: build_id.py OUTPUT DEPFILE FOLDER...
"""

import hashlib
import sys
from pathlib import Path

SUFFIXES = {".c", ".h", ".def"}
DIGITS = 32


def escaped(path: Path) -> str:
    return str(path).replace(" ", "\\ ")


def main() -> None:
    output, depfile, *folders = map(Path, sys.argv[1:])
    sources = [path for folder in folders for path in sorted(folder.rglob("*")) if path.suffix in SUFFIXES]
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()[:DIGITS]
    output.write_text(f'#include "jit/jit.h"\n\nconst char *jit_build_id(void)\n{{\n    return "{digest}";\n}}\n')
    depfile.write_text(f"{escaped(output)}: {' '.join(map(escaped, sources))}\n")


if __name__ == "__main__":
    main()
