#!/usr/bin/env python3
"""Compares libcupti's records, constants, callback numbers and exports with those of the toolkit of a compiler.

Usage: layouts.py NVCC LIBCUPTI CC...
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXIT_SKIPPED = 77
NVCC, LIBRARY, *CC = sys.argv[1:]


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def structs_in(text):
    """The text of each struct's members, by its name."""
    found = {}
    for end in re.finditer(r"\}\s*(CUpti_\w+);", text):
        start = text.rfind("typedef", 0, end.start())
        if text[start:].split()[1] == "struct":
            found[end[1]] = text[text.index("{", start) + 1 : end.start()]
    return found


def values_of(expressions, header, options, folder):
    lines = "".join(f'printf("%lld\\n", (long long)({expression}));\n' for expression in expressions)
    source = folder / "print.c"
    source.write_text(f'#include "{header}"\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{lines}}}\n')
    output_of(*CC, "-w", *options, source, "-o", folder / "print")
    return list(map(int, output_of(folder / "print").split()))


def pair_up(ours, theirs):
    """Pairs of expressions that must be equal. A record is held against each version of it from CUDA 12 on."""
    their_structs, their_words = structs_in(theirs), set(re.findall(r"\w+", theirs))
    pairs = [(name, name) for name in dict.fromkeys(re.findall(r"\bCUPTI_\w+", ours)) if name in their_words]
    sizes = []
    for name, members in structs_in(ours).items():
        stem, version = re.fullmatch(r"(.*?)(\d*)", name).groups()
        known = [stem + str(number or "") for number in range(int(version or 0) + 1)]
        for other in [other for other in known if other in their_structs][-2:]:
            if "Overhead" in other and other != name:  # the only one whose versions differ otherwise
                continue
            sizes.append((f"sizeof({name})", f"sizeof({other})"))
            for member in re.findall(r"(\w+)(?:\[\d+\])?[,;]", members):
                if re.search(rf"\b{member}\b(\[\w+\])?\s*;", their_structs[other]) and not member.startswith("pad"):
                    forms = ("offsetof({}, {})", "sizeof((({} *)0)->{})")
                    pairs += [(form.format(name, member), form.format(other, member)) for form in forms]
    return pairs, sizes


def check_call_numbers(theirs):
    """Some functions were renamed between releases, or lost their names."""
    for api in ("driver", "runtime"):
        names = re.findall(r"X\((\w+)\)", (ROOT / f"libcupti/{api}_calls.def").read_text())
        numbers = dict(re.findall(rf"CUPTI_{api.upper()}_TRACE_CBID_(\w+)\s*=\s*(\d+)", theirs))
        known = [(name, number) for number, name in enumerate(names, 1) if name in numbers]
        assert len(known) > 0.9 * len(numbers) > 400, (len(known), len(numbers))
        assert not (wrong := [name for name, number in known if int(numbers[name]) != number]), wrong


def main():
    steps = output_of(NVCC, "--dryrun", "-E", "-x", "cu", "/dev/null") if NVCC else ""
    top = Path(steps.partition("TOP=")[2].partition("\n")[0])
    places = [top / "include/cupti.h", top / "extras/CUPTI/include/cupti.h"]
    header = next(filter(Path.exists, places), None)
    if not header:
        print("needs a CUDA toolkit with CUPTI's headers")
        return EXIT_SKIPPED
    our_options, their_options = [f"-I{ROOT}", f"-I{ROOT}/include"], [f"-I{header.parent}", f"-I{top}/include"]
    our_header = ROOT / "libcupti/cupti.h"
    ours = output_of(*CC, "-E", "-P", *our_options, our_header)
    theirs = output_of(*CC, "-E", "-P", *their_options, header)
    pairs, sizes = pair_up(ours, theirs)
    with tempfile.TemporaryDirectory() as folder:
        our_values = values_of([pair[0] for pair in pairs + sizes], our_header, our_options, Path(folder))
        their_values = values_of([pair[1] for pair in pairs + sizes], header, their_options, Path(folder))
    rows = list(zip(pairs + sizes, our_values, their_values, strict=True))
    wrong = [row for row in rows[: len(pairs)] if row[1] != row[2]] + [row for row in rows if row[1] < row[2]]
    assert len(pairs) > 400 and not wrong, (len(pairs), wrong)
    check_call_numbers(theirs)
    exported = set(re.findall(r" T (\w+)", output_of("nm", "-D", LIBRARY)))
    assert not (missing := set(re.findall(r"CUptiResult\s+(cupti\w+)\s*\(", theirs)) - exported), missing
    print(f"{len(rows)} checks against {header}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
