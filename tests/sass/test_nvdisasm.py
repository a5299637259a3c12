#!/usr/bin/env python3
"""Compares the table with NVIDIA's disassembler: every word must decode, encode to the same bits and print alike.

usage: test_nvdisasm.py DISASSEMBLE random RANDOM_WORDS   random instructions of every form in the table
       test_nvdisasm.py DISASSEMBLE cubins FILE...        the code of these cubins
"""

import collections
import re
import struct
import subprocess
import sys
import tempfile

WORD_BYTES = 16
NOP = (0x000FC000000000000000000000007918).to_bytes(WORD_BYTES, "little")
WORDS_PER_FORM = 20
SHF_EXECINSTR = 4

# The table lets through a few operands and hints of these that the hardware lacks.
LENIENT = {"HMMA", "IMMA", "BMMA", "DMMA", "TEX", "TLD", "TLD4", "TXD", "TXQ", "SULD", "SUST", "SURED", "DEPBAR"}

# The first release of nvdisasm that is known to print these.
LATER = {"CLMAD": (13, 5)}


def split(code):
    return [code[start : start + WORD_BYTES] for start in range(0, len(code), WORD_BYTES)]


def words_of_cubin(path):
    with open(path, "rb") as file:
        image = file.read()
    table, entry_bytes, count = struct.unpack_from("<40xQ10xHH", image)
    for index in range(count):
        flags, offset, size = struct.unpack_from("<8xQ8xQQ", image, table + index * entry_bytes)
        if flags & SHF_EXECINSTR:
            yield from split(image[offset : offset + size])


def run_nvdisasm(words):
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(words))
        file.flush()
        return subprocess.run(["nvdisasm", "-b", "SM90a", file.name], capture_output=True, text=True, timeout=120)


def nvidia_text(words):
    """Gives None for an illegal word. One of those silences nvdisasm, so it runs again without them."""
    illegal: set[int] = set()
    while (run := run_nvdisasm(NOP if index in illegal else word for index, word in enumerate(words))).returncode:
        found = {int(address, 16) // WORD_BYTES for address in re.findall(r"address 0x(\w+)", run.stderr)}
        assert found - illegal, run.stderr
        illegal |= found
    lines = re.findall(r"/\*[0-9a-f]+\*/\s+(.*?)\s*;", run.stdout)
    assert len(lines) == len(words)
    return [
        None if index in illegal or re.search(r"INVALID|\?\?\?", line) else line for index, line in enumerate(lines)
    ]


def mnemonic(line):
    return re.findall(r"^(?:@\S+ )?(\w*)", line)[0]


def known_to_nvdisasm(words, lines):
    """The others become NOPs, so that no address changes."""
    version = subprocess.check_output(["nvdisasm", "--version"], text=True, timeout=60)
    release = tuple(map(int, re.findall(r"release (\d+)\.(\d+)", version)[0]))
    pairs = [
        (word, line) if LATER.get(mnemonic(line), release) <= release else (NOP, "NOP")
        for word, line in zip(words, lines, strict=True)
    ]
    return zip(*pairs, strict=True)


def main(disassemble, source, *arguments):
    if source == "random":
        words = split(subprocess.check_output([arguments[0], str(WORDS_PER_FORM)], timeout=60))
    else:
        words = sorted({word for path in arguments for word in words_of_cubin(path)})
    ours = subprocess.check_output([disassemble], input=b"".join(words), timeout=60).decode().splitlines()
    assert words and len(ours) == len(words)

    words, ours = known_to_nvdisasm(words, ours)
    wrong = 0
    compared = collections.Counter({mnemonic(line): 0 for line in ours})
    for word, our, their in zip(words, ours, nvidia_text(words), strict=True):
        if their is None and source == "random" and mnemonic(our) in LENIENT:
            continue
        compared[mnemonic(our)] += 1
        # nvdisasm puts a space into a constant that could have a swizzle.
        if their is None or our != their.replace("] [", "]["):
            wrong += 1
            print(f"{word[::-1].hex()}\n  ours:     {our}\n  nvdisasm: {their}")
    unproven = [name for name, count in compared.items() if not count]
    print(f"{compared.total()} instructions of {len(compared)} mnemonics, {wrong} wrong; never accepted: {unproven}")
    return 1 if wrong or unproven else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
