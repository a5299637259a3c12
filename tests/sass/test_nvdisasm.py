#!/usr/bin/env python3
"""Compares the table with NVIDIA's disassembler: every word must decode, encode to the same bits and print alike.

usage: test_nvdisasm.py DISASSEMBLE GPU random RANDOM_WORDS   random instructions of every form in the table
       test_nvdisasm.py DISASSEMBLE GPU cubins FILE...        the code of these cubins
GPU is as in 86 or 90a.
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
LENIENT = {"HMMA", "IMMA", "QMMA", "BMMA", "DMMA", "DEPBAR"}
LENIENT |= {"TEX", "TLD", "TLD4", "TXD", "TXQ", "SULD", "SUST", "SURED"}

# The first release of nvdisasm that is known to print these.
LATER = {"CLMAD": (13, 5)}

# ptxas writes these, and nvdisasm leaves them out of its listing.
HIDDEN = {"75": {"F2FP"}}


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


def run_nvdisasm(gpu, words):
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(words))
        file.flush()
        return subprocess.run(["nvdisasm", "-b", "SM" + gpu, file.name], capture_output=True, text=True, timeout=120)


def nvidia_text(gpu, words):
    """Gives None for an illegal word. One of those silences nvdisasm, so it runs again without them.
    It leaves out the line of an opcode that it does not know."""
    illegal = set()
    while (run := run_nvdisasm(gpu, [NOP if at in illegal else word for at, word in enumerate(words)])).returncode:
        found = {int(address, 16) // WORD_BYTES for address in re.findall(r"address 0x(\w+)", run.stderr)}
        assert found - illegal, run.stderr
        illegal |= found
    lines = {int(at, 16) // WORD_BYTES: line for at, line in re.findall(r"/\*([0-9a-f]+)\*/\s+(.*?)\s*;", run.stdout)}
    illegal |= {index for index, line in lines.items() if re.search(r"INVALID|\?\?\?", line)}
    return [None if index in illegal else lines.get(index) for index in range(len(words))]


def mnemonic(line):
    return re.findall(r"^(?:@\S+ )?(\w*)", line)[0]


def known_to_nvdisasm(gpu, words, lines):
    """The others become NOPs, so that no address changes."""
    version = subprocess.check_output(["nvdisasm", "--version"], text=True, timeout=60)
    release = tuple(map(int, re.findall(r"release (\d+)\.(\d+)", version)[0]))
    unknown = {name for name, since in LATER.items() if since > release} | HIDDEN.get(gpu, set())
    pairs = [
        (NOP, "NOP") if mnemonic(line) in unknown else (word, line) for word, line in zip(words, lines, strict=True)
    ]
    return zip(*pairs, strict=True)


def main(disassemble, gpu, source, *arguments):
    number = gpu.rstrip("a")
    if source == "random":
        words = split(subprocess.check_output([arguments[0], number, str(WORDS_PER_FORM)], timeout=60))
    else:
        words = sorted({word for path in arguments for word in words_of_cubin(path)})
    ours = subprocess.check_output([disassemble, number], input=b"".join(words), timeout=60).decode().splitlines()
    assert words and len(ours) == len(words)

    words, ours = known_to_nvdisasm(gpu, words, ours)
    wrong = 0
    compared = collections.Counter({mnemonic(line): 0 for line in ours})
    for word, our, their in zip(words, ours, nvidia_text(gpu, words), strict=True):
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
