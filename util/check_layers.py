"""Fails the build if a folder uses what it may not. Arrows point one way.

Usage: check_layers.py STAMP DEPFILE OBJECT...

Includes are read from the sources. Calls within libcuda are read from the symbols of its objects, since a low header
could declare a function that is defined higher up.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

SELFTEST = "libcuda/api/selftest/table.h"

# What each folder may include besides itself and SHARED: whole folders, or single headers.
MAY_USE = {
    "include": [],
    "util": [],
    "target": [],
    "journal": [],
    "sass": [],
    "image": [],
    "cache": [],
    "jit": ["sass/", "image/"],
    "kmd-interface": [],
    "loader": ["include/", "image/", "cache/", "jit/", "journal/", "kmd-interface/kmd.h"],
    "libcuda": ["include/", "image/", "cache/", "jit/", "journal/", "kmd-interface/", "loader/", "sass/"],
    "libcudart": ["include/", "journal/"],
    "libcupti": ["include/", "journal/"],
    "softgpu": ["sass/", "kmd-interface/abi/"],
    "nvml": ["softgpu/machine/survey.h"],
    "tools": [
        "include/", "sass/", "image/", "cache/", "jit/", "journal/", "kmd-interface/", "loader/", "softgpu/", SELFTEST,
    ],
}  # fmt: skip
SHARED = ("util/", "target/")
STANDALONE = ("include", "util", "target")  # these may not use even those

# The folders of libcuda, lowest first. Each may use itself and those before it.
LIBCUDA_LAYERS = [
    "base",
    "device",
    "context",
    "stream",
    "memory",
    "managed",
    "sharing",
    "event",
    "lifecycle",
    "pool",
    "virtual",
    "texture",
    "module",
    "launch",
    "green",
    "transfer",
    "nested",
    "work",
    "graph",
    "api/entry",
    "api",
    "api/legacy",
    "api/private",
]
API_HEADER = "libcuda/api.h"  # generated; it declares the entry points
FIRST_API_LAYER = LIBCUDA_LAYERS.index("api/entry")
BUILD_TOOL = "libcuda/module/embed_ptx.c"  # has no object in the library

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def locate(source: Path, name: str) -> str | None:
    """The path of an included header within the project, or None for a system or generated one."""
    for folder in (source.parent, ROOT, ROOT / "include"):
        header = (folder / name).resolve()
        if header.is_file() and header.is_relative_to(ROOT):
            return header.relative_to(ROOT).as_posix()
    return None


def layer_of(path: str) -> int | None:
    """The place of a file among libcuda's layers, or None if it lies in none."""
    if path == API_HEADER:
        return FIRST_API_LAYER
    folder = Path(path).parent.as_posix().removeprefix("libcuda/")
    folder = "api" if folder == "api/selftest" else folder  # entry points call it, and it calls them
    return LIBCUDA_LAYERS.index(folder) if path.startswith("libcuda/") and folder in LIBCUDA_LAYERS else None


def is_above(used: str, user: str) -> bool:
    upper, lower = layer_of(used), layer_of(user)
    return upper is not None and lower is not None and upper > lower


def wrong_includes(path: str) -> Iterator[str]:
    folder = path.partition("/")[0]
    allowed = (f"{folder}/", *MAY_USE[folder], *(() if folder in STANDALONE else SHARED))
    if folder == "libcuda" and layer_of(path) is None:
        yield f"{path}: error: it lies in none of the layers that util/check_layers.py lists"
    for name in INCLUDE.findall((ROOT / path).read_text(encoding="utf-8")):
        header = name if name == API_HEADER else locate(ROOT / path, name)
        if header and not header.startswith(allowed):
            yield f"{path}: error: {folder}/ may not use {header}"
        elif header and is_above(header, path):
            yield f"{path}: error: it includes {header}, from a higher layer"


def wrong_symbols(sources: list[str], objects: list[str]) -> Iterator[str]:
    source_of = {path.replace("/", "_") + ".o": path for path in sources}  # as Meson names objects
    for name in source_of.keys() - {Path(path).name for path in objects}:
        yield f"{source_of[name]}: error: it has no object; add it to libcuda_sources"
    listing = subprocess.check_output(
        ["nm", "--extern-only", "--print-file-name", "--portability", *objects], text=True
    )
    homes, uses = {}, []
    for line in listing.splitlines():
        path, _, rest = line.rpartition(": ")
        symbol, kind = rest.split()[:2]
        if source := source_of.get(Path(path).name):
            if kind in "Uvw":
                uses.append((source, symbol))
            else:
                homes[symbol] = source
    for source, symbol in uses:
        if symbol in homes and is_above(homes[symbol], source):
            yield f"{source}: error: it uses {symbol} of {homes[symbol]}, from a higher layer"
        elif symbol.startswith(("cu", "export_cu")) and symbol.removeprefix("export_")[2:3].isupper():
            yield f"{source}: error: it calls the export {symbol}"
    for symbol, source in homes.items():
        if symbol.startswith("api_cu") and is_above(API_HEADER, source):
            yield f"{source}: error: the entry point {symbol} belongs in libcuda/api/"


def main() -> int:
    stamp, depfile, *objects = sys.argv[1:]
    files = [path for folder in MAY_USE for path in sorted((ROOT / folder).rglob("*.[ch]"))]
    paths = [path.relative_to(ROOT).as_posix() for path in files]
    compiled = [path for path in paths if path.startswith("libcuda/") and path.endswith(".c") and path != BUILD_TOOL]
    errors = [error for path in paths for error in wrong_includes(path)] + list(wrong_symbols(compiled, objects))
    if errors:
        print("\n".join(errors), file=sys.stderr)
        return 1
    read = files + [path for folder in MAY_USE for path in (ROOT / folder).glob("meson.build")]
    Path(depfile).write_text(f"{stamp}: " + " ".join(str(path).replace(" ", "\\ ") for path in read) + "\n")
    Path(stamp).touch()
    return 0


if __name__ == "__main__":
    sys.exit(main())
