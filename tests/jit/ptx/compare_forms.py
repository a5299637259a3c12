#!/usr/bin/env python3
"""Runs each form of forms.py twice, as we compile it and as ptxas does, on edge cases and random numbers.

The results must be equal, but for the payloads of NaNs. Any GPU will do, the software one included.
A form that ptxas keeps for other GPUs must be refused by the JIT too.
"""

import argparse
import ctypes
import random
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import forms

BLOCK = 128
FORMS_IN_KERNEL = 40
REGISTER = re.compile(r"%(out|[a-e])(\d*)_(\w+)")
LACKING = re.compile(r"line (\d+); error.*(?:requires|not supported on) \.target")
FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "tf32": (8, 23), "f64": (11, 52), "e4m3": (4, 3)}
CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 5, 6
# PTX allows these an error, and the two compilers use different series.
TOLERANCES = {"rsqrt.approx.f64": 2}

PROLOGUE = """.visible .entry k{number}(.param .u64 inputs, .param .u64 outputs, .param .u64 scratch) {{
.reg .b64 %in, %result, %global, %generic, %tile, %row, %wide; .reg .b32 %thread, %shared, %room, %seat, %word;
.shared .align 16 .b8 own[2048]; .shared .align 128 .b8 rooms[16384];
ld.param.u64 %tile, [inputs]; ld.param.u64 %result, [outputs]; ld.param.u64 %global, [scratch];
mov.u32 %word, %ctaid.x; mov.u32 %seat, %tid.x; mad.lo.u32 %thread, %word, 128, %seat;
mad.wide.u32 %in, %thread, 8, %tile; mad.wide.u32 %result, %thread, 8, %result;
mad.wide.u32 %global, %thread, 16, %global; mov.u32 %shared, own; mad.lo.u32 %shared, %seat, 16, %shared;
cvt.u64.u32 %generic, %shared; cvta.shared.u64 %generic, %generic; shr.u32 %word, %seat, 5; mov.u32 %room, rooms;
mad.lo.u32 %room, %word, 4096, %room; mov.u32 %word, %laneid; mad.lo.u32 %seat, %word, 16, %room;
mad.wide.u32 %row, %word, 16, %tile;"""


def parts(kind):
    """The element type and the number of elements."""
    element, _, count = kind.removeprefix("small").partition("x")
    return element, int(count or 1)


def width(kind):
    element, count = parts(kind)
    return 32 if kind in ("count", "pred") else count * (8 if element == "e4m3" else int(re.sub(r"\D", "", element)))


def edge_cases(element):
    if element not in FORMATS:
        top = 1 << width(element) - 1
        return [0, 1, 2, 3, -1, -2, top, top - 1, top + 1, 127, 128, 255, 256, 0x7FFF, 0x8000, 1 << 32, 1 << 24 | 1]
    exponent, fraction = FORMATS[element]
    one, infinity, unit = (1 << exponent - 1) - 1 << fraction, (1 << exponent) - 1 << fraction, 1 << fraction
    sizes = [0, 1, 3, unit - 1, unit, one - 1, one, one + unit // 2, one + unit, infinity - 1, infinity, infinity + 1]
    return sizes + [size | 1 << exponent + fraction for size in sizes[:-1]]


def random_element(generator, element, is_small):
    if element not in FORMATS:
        return generator.choice([1, -1]) * generator.getrandbits(generator.randint(1, width(element)))
    exponent, fraction = FORMATS[element]
    bias, kept = (1 << exponent - 1) - 1, 1 if is_small else generator.choice([2, fraction // 2, fraction, fraction])
    spread = 1 if is_small else min(bias, generator.choice([2, 17, 66, 130, bias]))
    field = bias + generator.randint(-spread, spread)
    if not is_small and generator.random() < 0.1:
        field = generator.randint(0, 2)
    return (generator.getrandbits(1) << exponent | field) << fraction | generator.getrandbits(kept) << fraction - kept


def input_column(kind, slot, threads):
    """The first threads take every pair of edge cases in a and b."""
    generator, (element, count) = random.Random(f"{kind} {slot}"), parts(kind)
    if kind in ("count", "pred"):
        return [generator.randint(0, 70 if kind == "count" else 1) for _ in range(threads)]
    edges, bits, is_small = edge_cases(element), width(element), kind.startswith("small")
    column = []
    for thread in range(threads):
        lanes = [random_element(generator, element, is_small) for _ in range(count)]
        if not is_small and thread < len(edges) ** 2:
            lanes[0] = edges[{"a": thread % len(edges), "b": thread // len(edges)}.get(slot, thread * 7 % len(edges))]
        column.append(sum((lane & (1 << bits) - 1) << bits * index for index, lane in enumerate(lanes)))
    return column


class Program:
    """Each form is one line. It has a column of 8 bytes a thread for each of its inputs and results."""

    def __init__(self, lines, threads, gpu="sm_90a"):
        self.lines, self.threads, self.inputs, self.results = lines, threads, {("b64", "e"): 0, ("b64", "d"): 1}, []
        text = [".version 9.0", f".target {gpu}", ".address_size 64"]
        self.form_at_line = {}
        for number, line in enumerate(lines):
            if number % FORMS_IN_KERNEL == 0:
                text += PROLOGUE.format(number=number // FORMS_IN_KERNEL).split("\n")
            text.append(self.wrap(line))
            self.form_at_line[len(text)] = line
            if number % FORMS_IN_KERNEL == FORMS_IN_KERNEL - 1 or number == len(lines) - 1:
                text.append("ret; }")
        self.text = "\n".join(text) + "\n"

    def wrap(self, line):
        before, after = "", ""
        for role, number, kind in dict.fromkeys(REGISTER.findall(line)):
            name, size = f"%{role}{number}_{kind}", f"b{max(width(kind), 16)}"
            before += f".reg .{'pred' if kind == 'pred' else size} {name}; "
            moved = "%word" if kind == "pred" else name
            if role == "out":
                after += f"selp.b32 %word, 1, 0, {name}; " if kind == "pred" else ""
                after += f"st.global.{size} [%result+{len(self.results) * self.threads * 8}], {moved}; "
                self.results.append((line, kind))
            else:
                column = self.inputs.setdefault((kind, role + number), len(self.inputs))
                before += f"ld.global.{size} {moved}, [%in+{column * self.threads * 8}]; "
                before += f"setp.ne.b32 {name}, %word, 0; " if kind == "pred" else ""
        return f"{{ {before}{line}{'' if line.endswith('; }') else ';'} {after}}}"


def assemble(lines, threads, ptxas, gpu):
    """Drops what ptxas refuses, and gives the rest with its cubin, and the forms that only this GPU lacks."""
    lacking = set()
    with tempfile.TemporaryDirectory() as folder:
        while True:
            program = Program(lines, threads, gpu)
            Path(folder, "forms.ptx").write_text(program.text)
            command = [ptxas, f"-arch={gpu}", "-O1", "forms.ptx", "-o", "forms.cubin"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300, check=False)
            if not done.returncode:
                return program, Path(folder, "forms.cubin").read_bytes(), sorted(lacking)
            places = re.findall(r"line (\d+); error", done.stderr)
            refused = {program.form_at_line[int(place)] for place in places}
            lacking |= {program.form_at_line[int(place)] for place in LACKING.findall(done.stderr)}
            if not refused:
                sys.exit(done.stderr)
            lines = [line for line in lines if line not in refused]


class Gpu:
    def __init__(self):
        self.driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name, *arguments):
        if status := getattr(self.driver, name)(*arguments):
            sys.exit(f"{name} gave {status}")

    def buffer(self, data):
        address = ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(len(data)))
        self.call("cuMemcpyHtoD_v2", address, data, ctypes.c_size_t(len(data)))
        return address

    def load(self, image):
        module, log = ctypes.c_void_p(), ctypes.create_string_buffer(4096)
        options = (ctypes.c_int * 2)(CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
        values = (ctypes.c_void_p * 2)(ctypes.addressof(log), len(log))
        if self.driver.cuModuleLoadDataEx(ctypes.byref(module), image, 2, options, values):
            sys.exit(log.value.decode())
        return module

    def refuses(self, text):
        return bool(self.driver.cuModuleLoadData(ctypes.byref(ctypes.c_void_p()), text.encode()))

    def run(self, image, program, inputs):
        module, function = self.load(image), ctypes.c_void_p()
        output = ctypes.create_string_buffer(len(program.results) * program.threads * 8)
        buffers = [self.buffer(inputs), self.buffer(output.raw), self.buffer(bytes(program.threads * 16))]
        arguments = (ctypes.c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
        for number in range(-(-len(program.lines) // FORMS_IN_KERNEL)):
            self.call("cuModuleGetFunction", ctypes.byref(function), module, f"k{number}".encode())
            self.call("cuLaunchKernel", function, program.threads // BLOCK, 1, 1, BLOCK, 1, 1, 0, None, arguments, None)
        self.call("cuMemcpyDtoH_v2", output, buffers[1], ctypes.c_size_t(len(output)))
        for address in buffers:
            self.call("cuMemFree_v2", address)
        return output.raw


def agree(kind, ours, theirs, tolerance):
    element, count = parts(kind)
    if element not in FORMATS:
        return False
    bits, (exponent, fraction) = width(element), FORMATS[element]
    for lane in range(count):
        pair = [value >> bits * lane & (1 << bits) - 1 for value in (ours, theirs)]
        are_nans = all(value & (1 << bits - 1) - 1 > (1 << exponent) - 1 << fraction for value in pair)
        if abs(pair[0] - pair[1]) > tolerance and not are_nans:
            return False
    return True


def count_wrong(program, columns, ours, theirs):
    wrong, size = set(), program.threads * 8
    for index, (line, kind) in enumerate(program.results):
        both = [output[index * size : (index + 1) * size] for output in (ours, theirs)]
        if both[0] == both[1] or line in wrong:
            continue
        for thread, (got, wanted) in enumerate(zip(*(memoryview(data).cast("Q") for data in both), strict=True)):
            if got != wanted and not agree(kind, got, wanted, TOLERANCES.get(line.split()[0], 0)):
                registers = dict.fromkeys(REGISTER.findall(line))
                used = [(k, role + number) for role, number, k in registers if role != "out"]
                given = " ".join(f"{key[1]}={columns[key][thread]:#x}" for key in used[:4])
                print(f"{line[-200:]}\n    with {given} gives {got:#x}, and ptxas {wanted:#x}")
                wrong.add(line)
                break
    return len(wrong)


def main():
    families = {family.__name__: family for family in forms.FAMILIES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(families), help=", ".join(families))
    parser.add_argument("--ptxas", default="ptxas")
    parser.add_argument("--gpu", default="sm_90a", help="the one that it runs on")
    parser.add_argument("--threads", type=int, default=1024, help="inputs for each form; a multiple of 128")
    parser.add_argument("--only", default="", help="a regular expression that picks forms")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth form")
    options = parser.parse_args()
    gpu, total, refused, wrong = Gpu(), 0, 0, 0
    for name in options.families:
        lines = [line for template in families[name]() for line in forms.expand(template)]
        lines = [line for line in dict.fromkeys(lines) if re.search(options.only, line)][:: options.every]
        program, cubin, lacking = assemble(lines, options.threads, options.ptxas, options.gpu)
        refused += len(lacking)
        for line in lacking:
            if not gpu.refuses(Program([line], options.threads, options.gpu).text):
                print(f"{line}: compiles, although ptxas refuses it for {options.gpu}")
                wrong += 1
        if not program.lines:
            continue
        columns = {key: input_column(*key, options.threads) for key in program.inputs}
        inputs = b"".join(struct.pack(f"<{options.threads}Q", *column) for column in columns.values())
        theirs = gpu.run(cubin, program, inputs)
        wrong += count_wrong(program, columns, gpu.run(program.text.encode(), program, inputs), theirs)
        total += len(program.lines)
    print(f"{total} forms, {refused} that the GPU lacks, {wrong} wrong")
    return 1 if wrong or not total else 0


if __name__ == "__main__":
    sys.exit(main())
