#!/usr/bin/env python3
"""Compares one of our public headers with the toolkit's header of the same name.

One C++ program prints every value, size, offset, prototype and symbol that our header declares. It is built against
each set of headers, and the two outputs must be equal.
"""

import argparse
import difflib
import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROLOGUE = r"""
#include <cstddef>
#include <cstdio>
#include <typeinfo>
#define TEXT_OF(name) #name
#define VALUE(name) printf("%s = %lld\n", #name, (long long)(name));
#define TYPE(name) printf("%s: %zu bytes, aligned to %zu\n", #name, sizeof(name), alignof(name));
#define MEMBER(type, name) \
    printf("%s.%s: at %zu, %zu bytes\n", #type, #name, offsetof(type, name), sizeof ((type *)0)->name);
#define FUNCTION(call) printf("%s is %s: %s\n", #call, TEXT_OF(call), typeid(decltype(call)).name());
"""


def run(*command):
    result = subprocess.run(command, check=False, capture_output=True, text=True, timeout=120)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def our_text(header, defines):
    """The preprocessed lines that come from our folder, with the macro definitions."""
    lines, ours = [], False
    for line in run("cc", "-E", "-dD", *defines, header).splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            ours = marker[1].startswith(str(header.parent))
        elif ours:
            lines.append(line)
    return re.sub(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)", "", "\n".join(lines))


def split_declarations(text):
    depth, start = 0, 0
    for at, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if depth == 0 and (character == ";" or (character == "}" and "inline" in text[start:at].split())):
            yield " ".join(text[start:at].split())
            start = at + 1


def declared_names(declaration):
    if pointer := re.search(r"\(\*(\w+)\)\(", declaration):
        return [pointer[1]]
    return re.findall(r"(\w+)(?:\[[^\]]*\])* ?(?:,|$)", declaration)


def member_paths(body):
    """Each member, nested ones as `outer.inner`. Bit fields have no offset, so the members after them stand in."""
    for declaration in split_declarations(body):
        if nested := re.fullmatch(r"[^{]*\{(.*)\} ?(\w*)", declaration):
            yield from (f"{nested[2]}.{path}".lstrip(".") for path in member_paths(nested[1]))
        elif ":" not in declaration:
            yield from declared_names(declaration)


def probes(text):
    for name, value in re.findall(r"^#define (\w+) (.+)", text, re.MULTILINE):
        if re.search(r"\b\d", value) or re.fullmatch(r"CU_\w+", value):
            yield f"VALUE({name})"
        elif re.search(rf"\b{name}(_v\d)?\b", value):
            yield f"FUNCTION({name})"
    for declaration in split_declarations(re.sub(r"^#.*", "", text, flags=re.MULTILINE)):
        if "inline" in declaration.split():
            continue
        if block := re.fullmatch(r"(?:typedef )?(enum|struct|union) ?(\w*) ?\{(.*)\} ?(\w*)", declaration):
            kind, tag, body, alias = block.groups()
            yield f"TYPE({alias or tag})"
            if kind == "enum":
                yield from (f"VALUE({name})" for name in re.findall(r"(?:^|,) ?(\w+)", body))
            else:
                yield from (f"MEMBER({alias or tag}, {path})" for path in member_paths(body))
        elif declaration.startswith("typedef"):
            yield from (f"TYPE({name})" for name in declared_names(declaration))
        elif function := re.search(r"(\w+)\(", declaration):
            yield f"FUNCTION({function[1]})"


def known_to(toolkit_header, also, statements):
    """The values and layouts whose names an older toolkit has too."""
    includes = [f"-include{toolkit_header.with_name(name)}" for name in also]
    words = set(re.findall(r"\w+", run("cc", "-E", "-dD", *includes, toolkit_header)))
    return [s for s in statements if not s.startswith("FUNCTION") and words >= set(re.findall(r"\w+", s)[1:])]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path)
    parser.add_argument("--toolkit", type=Path, required=True, help="its include folder")
    parser.add_argument("--also", action="append", default=[], help="a further toolkit header that ours covers")
    parser.add_argument("--older", action="store_true", help="skip functions, and names that the toolkit lacks")
    parser.add_argument("-D", dest="defines", action="append", default=[], type=lambda name: f"-D{name}")
    options = parser.parse_args()
    header, toolkit = options.header.resolve(), options.toolkit

    wanted = dict.fromkeys(probes(our_text(header, options.defines)))
    statements = "\n".join(known_to(toolkit / header.name, options.also, wanted) if options.older else wanted)
    outputs = []
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "probe.cpp"), Path(folder, "probe")
        for include, names in ((toolkit, [header.name, *options.also]), (header.parent, [header.name])):
            includes = "".join(f'#include "{include / name}"\n' for name in names)
            source.write_text(f"{includes}{PROLOGUE}int main() {{\n{statements}\n}}\n")
            run("c++", "-w", f"-I{include}", *options.defines, source, "-o", program)
            outputs.append(run(program).splitlines())
    differences = list(difflib.unified_diff(*outputs, "toolkit", "ours", n=0, lineterm=""))
    print("\n".join(differences) or f"{len(outputs[0])} facts agree")
    return bool(differences) or not outputs[0]


if __name__ == "__main__":
    sys.exit(main())
