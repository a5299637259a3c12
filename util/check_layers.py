"""Fails the build if a folder includes a header that it may not use. Arrows point one way.

Usage: check_layers.py STAMP DEPFILE
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each folder may include besides itself and SHARED: whole folders, or single headers.
MAY_USE = {
    "include": [],
    "util": [],
    "target": [],
    "sass": [],
    "image": [],
    "cache": [],
    "jit": ["sass/", "image/"],
    "kmd-interface": [],
    "loader": ["include/", "image/", "cache/", "jit/", "kmd-interface/kmd.h"],
    "libcuda": ["include/", "image/", "cache/", "jit/", "kmd-interface/", "loader/", "sass/"],
    "libcudart": ["include/"],
    "softgpu": ["sass/", "kmd-interface/abi/"],
    "tools": ["include/", "sass/", "image/", "cache/", "jit/", "kmd-interface/", "loader/", "softgpu/"],
}
SHARED = ("util/", "target/")
STANDALONE = ("include", "util", "target")  # these may not use even those
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def locate(source: Path, name: str) -> str | None:
    """The path of an included header within the project, or None for a system or generated one."""
    for folder in (source.parent, ROOT, ROOT / "include"):
        header = (folder / name).resolve()
        if header.is_file() and header.is_relative_to(ROOT):
            return header.relative_to(ROOT).as_posix()
    return None


def main() -> int:
    stamp, depfile = sys.argv[1:]
    read: list[Path] = []
    wrong = 0
    for folder, others in MAY_USE.items():
        allowed = (f"{folder}/", *others) if folder in STANDALONE else (f"{folder}/", *SHARED, *others)
        read += (ROOT / folder).glob("meson.build")
        for source in sorted((ROOT / folder).rglob("*.[ch]")):
            read.append(source)
            for name in INCLUDE.findall(source.read_text(encoding="utf-8")):
                header = locate(source, name)
                if header and not header.startswith(allowed):
                    print(f"{source.relative_to(ROOT)}: error: {folder}/ may not use {header}", file=sys.stderr)
                    wrong += 1
    if not wrong:
        Path(depfile).write_text(f"{stamp}: " + " ".join(str(path).replace(" ", "\\ ") for path in read) + "\n")
        Path(stamp).touch()
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
