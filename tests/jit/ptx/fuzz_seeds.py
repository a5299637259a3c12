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
GPUS = ["sm_75", "sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a"]

sys.path.append(str(HERE.parent / "fuzz"))
import generate  # noqa: E402

folder, chance = Path(sys.argv[1]), random.Random(1)
for sample in HERE.glob("*.ptx"):
    shutil.copy(sample, folder)
templates = [template for family in forms.FAMILIES for template in family()]
for number, template in enumerate(templates):
    for gpu in GPUS:
        text = Program([chance.choice(forms.expand(template))], threads=1, gpu=gpu).text
        (folder / f"form_{number}_{gpu}.ptx").write_text(text.replace("; ", ";\n"))
for seed in range(PROGRAMS):
    program = generate.program(seed)
    for body in program.bodies():
        del body[KEPT_STATEMENTS:]
    text = generate.for_gpu(generate.HEADER + program.text(), chance.choice(["sm_75", "sm_86", "sm_90"]))
    (folder / f"program_{seed}.ptx").write_text(text.replace("; ", ";\n"))
for word in sorted(set(re.findall(r'X\(\w+, (".*?")', (HERE / "../../../jit/ptx/words.h").read_text()))):
    print(word)
