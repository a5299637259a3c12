"""Repairs a fault in ptxas's code for sm_75 to sm_89, which docs/fuzzing.md describes: on the way back from a
`brx.idx` it can leave out a wait for a scoreboard. The repair changes only waits, and only at those branches."""

import struct
from collections.abc import Iterator
from pathlib import Path

SECTION_TABLE = struct.Struct("<40xQ10xHH")  # of the ELF header: its offset, the size of a row, and their number
SECTION = struct.Struct("<8xQ8xQQ")  # flags, offset and size
EXECUTABLE = 4

INSTRUCTION = struct.Struct("<QQ")  # docs/sass.md has the layout
OPCODE_MASK = 0xFFF
TABLE_BRANCHES = (0x949, 0x958)  # BRX and BRXU
STALL_SHIFT, STALL_MASK = 105 - 64, 0xF
ALL_WAITS = 0x3F << (116 - 64)


def instructions(cubin: bytearray) -> Iterator[int]:
    start, row_bytes, rows = SECTION_TABLE.unpack_from(cubin)
    for row in range(rows):
        flags, offset, size = SECTION.unpack_from(cubin, start + row * row_bytes)
        if flags & EXECUTABLE:
            yield from range(offset, offset + size, INSTRUCTION.size)


def wait_at_tables(path: Path) -> None:
    """Makes each branch through a table wait for all scoreboards, as the JIT's do."""
    cubin = bytearray(path.read_bytes())
    for offset in instructions(cubin):
        low, high = INSTRUCTION.unpack_from(cubin, offset)
        if low & OPCODE_MASK in TABLE_BRANCHES:
            INSTRUCTION.pack_into(cubin, offset, low, high | ALL_WAITS)
            # A wait does not see a scoreboard that was raised only one cycle before.
            low, high = INSTRUCTION.unpack_from(cubin, offset - INSTRUCTION.size)
            if high >> STALL_SHIFT & STALL_MASK == 1:
                INSTRUCTION.pack_into(cubin, offset - INSTRUCTION.size, low, high + (1 << STALL_SHIFT))
    path.write_bytes(cubin)
