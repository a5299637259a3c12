"""Lets a client try several things, so that one failure does not hide the rest. Arguments choose among them."""

import sys
import traceback
from collections.abc import Callable


def run(*cases: Callable[[], None]) -> None:
    failed = []
    for case in cases:
        if sys.argv[1:] and case.__name__ not in sys.argv[1:]:
            continue
        try:
            case()
        except Exception:
            traceback.print_exc(limit=-3)
            failed.append(case.__name__)
    print(f"failed: {' '.join(failed)}" if failed else "PASS")
    sys.exit(bool(failed))
