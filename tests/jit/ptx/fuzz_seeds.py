#!/usr/bin/env python3
"""Writes small modules for fuzz_ptx.c to start from, and prints the words of PTX as a dictionary for it."""

import random
import re
import shutil
import sys
from pathlib import Path

import forms
from compare_forms import Program

HERE = Path(__file__).resolve().parent
PROGRAMS, KEPT_STATEMENTS = 200, 4

sys.path.append(str(HERE.parent / "fuzz"))
import generate  # noqa: E402

folder, chance = Path(sys.argv[1]), random.Random(1)
shutil.copy(HERE / "language.ptx", folder)
templates = [template for family in forms.FAMILIES for template in family()]
for number, template in enumerate(templates):
    text = Program([chance.choice(forms.expand(template))], threads=1).text
    (folder / f"form_{number}.ptx").write_text(text.replace("; ", ";\n"))
for seed in range(PROGRAMS):
    program = generate.program(seed)
    for body in program.bodies():
        del body[KEPT_STATEMENTS:]
    (folder / f"program_{seed}.ptx").write_text(generate.HEADER + program.text().replace("; ", ";\n"))
for word in sorted(set(re.findall(r'X\(\w+, (".*?")', (HERE / "../../../jit/ptx/words.h").read_text()))):
    print(word)
