#!/usr/bin/env python3
"""Makes the repetitive parts of libcudart from functions.txt and the prototypes in the headers."""

import argparse
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
HEADERS = (FOLDER.parent / "include/cuda_runtime_api.h", FOLDER / "compiler.h", FOLDER / "release_12.h")
NOTICE = "Made by libcudart/generate.py from libcudart/functions.txt."


@dataclass
class Entry:
    group: str
    name: str
    releases: list[str]
    suffix: str
    how: str
    details: list[str]

    @property
    def symbols(self) -> list[str]:
        return [self.name] if self.suffix == "-" else [self.name, f"{self.name}_{self.suffix}"]

    @property
    def has_wrapper(self) -> bool:
        """The others are exported as they are: they give no error code, or only the compiler's code calls them."""
        is_call = self.name in PARAMETERS and (not self.name.startswith("__") or self.suffix != "-")
        return self.how == "as" or (self.how != "missing" and is_call)


def read_entries() -> list[Entry]:
    entries, group = [], ""
    for line in (FOLDER / "functions.txt").read_text().splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif line and not line.startswith("#"):
            name, releases, suffix, how, *details = line.split()
            entries.append(Entry(group, name, releases.split(","), suffix, how, details))
    return entries


def read_parameters() -> dict[str, list[str]]:
    """The parameter declarations of each function."""
    text = " ".join(" ".join(header.read_text() for header in HEADERS).split())
    found = re.findall(r"\bcudaError_t (\w+)\(\s*([^()]*)\);", text)
    return {name: [] if listed == "void" else listed.split(", ") for name, listed in found}


ENTRIES = read_entries()
PARAMETERS = read_parameters()


def name_of(parameter: str) -> str:
    return re.split(r"[ *]", parameter)[-1]


def driver_argument(parameter: str) -> str:
    """Structs and enums are the driver's under other names, and a `device_pointer` is a CUdeviceptr there."""
    name = name_of(parameter)
    if name == "device_pointer":
        return f"device_address({name})"
    if re.search(r"\*|cudaMipmappedArray|cudaStreamCallback_t|cudaLogsCallback", parameter):
        return f"(void *){name}"
    return f"(int){name}" if re.match(r"enum |cudaLaunchAttributeID", parameter) else name


def listed(parameters: list[str]) -> str:
    return ", ".join(parameters) or "void"


def export(symbol: str, parameters: list[str], body: str) -> str:
    """The symbol is given by a label, since the public header may declare that name with other parameters."""
    head = f"cudaError_t export_{symbol}({listed(parameters)})"
    return f'EXPORT {head} __asm__("{symbol}");\n{head}\n{{\n    {body}\n}}\n'


def watched_export(entry: Entry, symbol: str, function: str) -> str:
    """An export that a profiler can hear of."""
    parameters = PARAMETERS.get(function, [])
    arguments = ", ".join(map(name_of, parameters))
    call = f"{function}({arguments})" if symbol == entry.name else f"WITH_PER_THREAD_STREAM({function}({arguments}))"
    members = "".join(f"{parameter}; " for parameter in parameters) or "char none; "
    name = symbol.removeprefix("__")  # as the program would have written it
    watched = f"""static struct call_site site_{symbol} = {{"{name}", true}};
__attribute__((noinline)) static cudaError_t watched_{symbol}({listed(parameters)})
{{
    struct arguments {{ {members}}};
    return WATCHED_RUNTIME_CALL(site_{symbol}, {call}, {arguments or 0});
}}
"""
    body = f"return call_is_watched(*runtime_is_watched, &site_{symbol}) ? watched_{symbol}({arguments}) : {call};"
    return watched + export(symbol, parameters, body)


def definitions(entry: Entry, exported: bool) -> list[str]:
    if entry.how == "missing":
        return [export(symbol, [], f'return not_supported("{entry.name}");') for symbol in entry.symbols if exported]
    function = entry.details[0] if entry.how == "as" else entry.name
    parameters = PARAMETERS.get(function, [])
    parts = []
    if entry.how in ("driver", "context"):
        macro = "CALL" if entry.how == "driver" else "CALL_IN_CONTEXT"
        arguments = ", ".join([entry.details[0], *map(driver_argument, parameters), *entry.details[1:]])
        parts.append(f"cudaError_t {function}({listed(parameters)})\n{{\n    return {macro}({arguments});\n}}\n")
    if exported and entry.has_wrapper:
        parts += [watched_export(entry, symbol, function) for symbol in entry.symbols]
    return parts


def wrappers(release: str) -> str:
    parts = [part for entry in ENTRIES for part in definitions(entry, release in entry.releases)]
    return "\n".join([f'/* {NOTICE} */\n#include "libcudart/wrappers.h"\n', *parts])


def renames(_release: str) -> str:
    """The name of a function is its wrapper's symbol, so the function itself needs another."""
    names = dict.fromkeys(entry.name for entry in ENTRIES if entry.has_wrapper and entry.how != "as")
    return "\n".join([f"/* {NOTICE} */", *(f"#pragma redefine_extname {name} own_{name}" for name in names), ""])


def version_script(release: str) -> str:
    symbols = "".join(f"    {s};\n" for entry in ENTRIES if release in entry.releases for s in entry.symbols)
    return f"libcudart.so.{release} {{\n  global:\n{symbols}  local: *;\n}};\n"


def coverage(_release: str) -> str:
    groups: dict[str, dict[str, list[str]]] = {}
    for entry in ENTRIES:
        groups.setdefault(entry.group, {}).setdefault(entry.name, []).extend(entry.releases)
    lines = [
        "# Runtime API coverage\n",
        f"{NOTICE} `ninja update-runtime-coverage` renews it.\n",
        "A name with (12) or (13) is in that release only. Per-thread variants follow their functions.",
        "A function works as far as the [driver functions](coverage.md) behind it do.",
        "The last group returns `cudaErrorNotSupported` and logs its name.\n",
        "| Group | Count | Functions |\n|---|---|---|",
    ]
    for group, functions in groups.items():
        names = [f"`{name}`" + (f" ({only[0]})" if len(only) == 1 else "") for name, only in functions.items()]
        lines.append(f"| {group} | {len(names)} | {', '.join(names)} |")
    return "\n".join(lines) + "\n"


def main() -> int:
    makers: dict[str, Callable[[str], str]] = {m.__name__: m for m in (wrappers, renames, version_script, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=makers)
    parser.add_argument("output", type=Path)
    parser.add_argument("--release", choices=("12", "13"), default="13")
    parser.add_argument("--check", action="store_true", help="fail if the file is out of date, and leave it")
    options = parser.parse_args()
    text = makers[options.what](options.release)
    if not options.check:
        options.output.write_text(text)
    elif options.output.read_text() != text:
        print(f"{options.output} is out of date")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
