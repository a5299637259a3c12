"""Sums up runs of `meson test`: what was skipped and why, and then the counts on the last line.

Usage: report.py [--no-skips] LOG.json...
With --no-skips a skipped test counts as failed, unless it needs a real GPU.
"""

import json
import re
import sys
from pathlib import Path

# As `python -m unittest -v` reports it
SKIPPED_PART = re.compile(r"^(\w+) .* \.\.\. skipped .(.*).$", re.MULTILINE)


def needs_real_gpu(name: str) -> bool:
    """Meson names a test "doorbell:SUITE+SUITE / NAME"."""
    suites, separator, _ = name.partition(" / ")
    return bool(separator) and "gpu" in suites.removeprefix("doorbell:").split("+")


def main() -> int:
    no_skips = "--no-skips" in sys.argv
    passed = failed = 0
    for log in sys.argv[1 + no_skips :]:
        for line in Path(log).read_text(encoding="utf-8").splitlines():
            test = json.loads(line)
            if test["result"] == "OK":
                passed += 1
                for part, reason in SKIPPED_PART.findall(test["stdout"] + test.get("stderr", "")):
                    print(f"skipped: {test['name']}, {part}: {reason}")
                    failed += no_skips
            elif test["result"] == "SKIP":
                said = (test["stdout"] + test.get("stderr", "")).strip().splitlines()
                print(f"skipped: {test['name']}: {said[-1] if said else 'no reason given'}")
                forbidden = no_skips and not needs_real_gpu(test["name"])
                failed += forbidden
            else:
                print(f"failed: {test['name']}")
                failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
