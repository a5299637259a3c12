#!/usr/bin/env python3
"""Checks that the pages' links and anchors resolve, that the paths which they name exist, and that the README lists
every page of the manual."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/*.md"))
SOURCE_FOLDERS = {path.parent for path in ROOT.glob("*/meson.build")} | {ROOT / "docs", ROOT / ".ci"}
FILES = ["/" + str(path.relative_to(ROOT)) for folder in SOURCE_FOLDERS for path in folder.rglob("*") if path.is_file()]

FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")
CODE = re.compile(r"^    .*|`[^`\n]+`", re.MULTILINE)
SOURCE_FILE = re.compile(r"\w[\w/-]*\.(c|h|cuh|def|sh)")
TREE_PATH = re.compile("(build/)?(" + "|".join(re.escape(folder.name) for folder in SOURCE_FOLDERS) + r")/[\w./-]*")
# These stand for a reader's own files, for an installation, or for files of other projects.
FOREIGN = {"program.c", "include/doorbell/", "ctrl2080gr.h", "ctrl2080fifo.h", "nvrm_registry.h"}

def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

def broken_links(page: Path, text: str) -> list[str]:
    faults = []
    for name, anchor in LINK.findall(FENCED.sub("", text)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            faults.append(f"the link {name}#{anchor} leads nowhere")
    return faults

def is_missing(word: str) -> bool:
    """A file may be named by the end of its path, and a program by its source's path without the suffix.
    Of a path in the build, only the folder is checked."""
    if word in FOREIGN:
        return False
    if SOURCE_FILE.fullmatch(word):
        return not any(file.endswith("/" + word) for file in FILES)
    if TREE_PATH.fullmatch(word):
        path = "/" + word.removeprefix("build/").rstrip("/")
        if word.startswith("build/"):
            path = path.rpartition("/")[0]
        return not any(path + end in file + "/" for file in FILES for end in "/.")
    return False

def missing_paths(text: str) -> list[str]:
    words = {word.strip("`") for code in CODE.findall(text) for word in code.split()}
    return [f"the tree has no {word}" for word in sorted(words) if is_missing(word)]

def main() -> int:
    faults = []
    for page in [*ROOT.glob("*.md"), *MANUAL, *ROOT.glob("tests/**/*.md")]:
        text = page.read_text(encoding="utf-8")
        found = broken_links(page, text)
        if page.name != "CHANGELOG.md":  # which names paths that are gone
            found += missing_paths(text)
        faults += [f"{page.relative_to(ROOT)}: {fault}" for fault in found]
    listed = {ROOT / name for name, _ in LINK.findall(README.read_text(encoding="utf-8").partition("## Manual")[2])}
    faults += [f"README.md: the table of pages lacks {page.name}" for page in MANUAL if page not in listed]
    print(*faults, f"{len(MANUAL)} pages in the manual, {len(faults)} faults", sep="\n")
    return 1 if faults or not MANUAL else 0

if __name__ == "__main__":
    sys.exit(main())
