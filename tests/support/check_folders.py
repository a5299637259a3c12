"""Fails the build if a folder of tests is not listed in tests/meson.build, since its tests would never run.

Usage: check_folders.py STAMP DEPFILE LISTED...
"""

import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent


def main() -> int:
    stamp, depfile, *listed = sys.argv[1:]
    found = {path.parent.relative_to(TESTS).as_posix() for path in TESTS.glob("*/**/meson.build")}
    if unlisted := sorted(found - set(listed)):
        print(f"tests/meson.build: error: test_folders lacks {', '.join(unlisted)}", file=sys.stderr)
        return 1
    # A new file changes its folder's time, so this runs again.
    folders = (str(path).replace(" ", "\\ ") for path in TESTS.glob("**/") if path.name != "__pycache__")
    Path(depfile).write_text(f"{stamp}: {' '.join(folders)}\n")
    Path(stamp).touch()
    return 0


if __name__ == "__main__":
    sys.exit(main())
