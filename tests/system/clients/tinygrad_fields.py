"""Launches one cubin through tinygrad's driver and through Doorbell's, and compares the QMDs, bank 0 and the methods.

Both QMDs are read with tinygrad's tables, which come from NVIDIA's headers, so this also checks our layouts. Each
difference must have a reason below, and each reason a difference. It is for the software GPU only.
"""

import ctypes
import os
import re
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from tinygrad import Device
from tinygrad.device import BufferSpec, TinyELF
from tinygrad.runtime.ops_nv import QMD, NVCommandQueue, NVProgram

METHODS = Path(__file__).resolve().parents[3] / "kmd-interface/abi/methods.h"
SOURCE = 'extern "C" __global__ void copy(int *to, int *from) { to[threadIdx.x] = from[threadIdx.x]; }'
GRID, BLOCK, BYTES = (3, 2, 1), (256, 1, 1), 1024

# For each pattern of names: the versions of the QMD in which it differs, and why.
BOTH, THREE, FIVE = (3, 5), (3,), (5,)
REASONS = {
    "PROGRAM_ADDRESS_*": (BOTH, "each driver has its own copy of the code"),
    "CONSTANT_BUFFER_ADDR_*_0": (BOTH, "each has its own bank 0"),
    "RELEASE*0_ADDR*": (BOTH, "each has its own timeline"),
    "RELEASE*0_PAYLOAD_LOWER": (BOTH, "the timelines stand at other values"),
    "RELEASE*STRUCTURE_SIZE*": (BOTH, "we write one word, where tinygrad adds the time"),
    "RELEASE*MEMBAR_TYPE*": (BOTH, "we flush once more before the release"),
    "CONSTANT_BUFFER_SIZE_SHIFTED4_0": (BOTH, "tinygrad gives bytes where the field counts 16; NVK shifts as we do"),
    "INVALIDATE_SHADER_CONSTANT_CACHE": (BOTH, "tinygrad sends a method for this before each launch"),
    "PROGRAM_PREFETCH_*": (BOTH, "like NVK, we ask for no prefetch"),
    "SASS_VERSION": (BOTH, "like NVK, we leave it out"),
    "SHADER_LOCAL_MEMORY_HIGH_SIZE*": (BOTH, "tinygrad always reserves 0x240 bytes; like NVK, we need none here"),
    "MIN_SM_CONFIG_SHARED_MEM_SIZE": (BOTH, "tinygrad never goes below 32 KiB; NVK does"),
    "REGISTER_COUNT*": (BOTH, "we give at least 16"),
    "bank: block and grid size": (BOTH, "tinygrad compiles the sizes into its kernels"),
    "bank: windows": (BOTH, "each driver chooses its own addresses"),
    "bank: stack top": (BOTH, "tinygrad leaves 0x240 bytes above the stack, and we leave 16"),
    "bank: words of ours alone": (BOTH, "ptxas reads them for special registers that tinygrad does not use"),
    "bank: shared window": (FIVE, "ptxas reads this window from a special register"),
    "method SEND_SIGNALING_PCAS2_B": (BOTH, "tinygrad prefetches; like NVK, we invalidate and copy"),
    "method INVALIDATE_SHADER_CACHES_NO_WFI": (BOTH, "our QMD invalidates the data cache, as tinygrad's does too"),
    "method SET_TEXTURE_HEADER_VERSION": (FIVE, "tinygrad has no textures"),
    "method NON_STALL_INTERRUPT": (BOTH, "we poll, so we ask for no interrupt"),
    "method LOCAL_[MBT]*": (BOTH, "we set local memory up only for a kernel with a stack"),
    "method SEMAPHORE_*": (BOTH, "our engine releases, where tinygrad's host waits for idle"),
    "method SEM_*": (BOTH, "tinygrad acquires before each launch, and we only if work is pending"),
}

# Methods whose words are addresses or counts, so that only their presence is compared.
PLACES = re.compile(r".*(_HIGH|_LOW|PAYLOAD|PCAS_A)$")


def method_names():
    """By subchannel and offset."""
    names = {}
    for engine, subchannel in ("HOST", 0), ("COMPUTE", 1):
        rows = METHODS.read_text().split(f"#define {engine}_METHODS")[1].split("\n\n")[0]
        names |= {(subchannel, int(offset, 16)): name for name, offset in re.findall(r"X\((\w+), (\w+)\)", rows)}
    return names


def decode(words):
    names, methods, at = method_names(), {}, 0
    while at < len(words):
        count, first = words[at] >> 16 & 0x1FFF, (words[at] & 0xFFF) * 4
        methods |= {names[int(first >= 0x100), first + 4 * i]: words[at + 1 + i] for i in range(count)}
        at += 1 + count
    return methods


def launch_by_tinygrad():
    """Gives the device, the cubin, and what was sent."""
    sent, launches, submit = [], [], NVCommandQueue._submit_to_gpfifo

    def record(queue, device, ring):
        if ring is device.compute_gpfifo:
            sent.extend(queue._q)
            if queue.active_qmd:
                launches.append(bytes(queue.active_qmd.mv[: queue.active_qmd.sz * 4]))
        submit(queue, device, ring)

    NVCommandQueue._submit_to_gpfifo = record
    device = Device["NV"]
    cubin = device.compiler.compile(SOURCE)
    program = NVProgram(device, TinyELF(cubin, "copy", device.renderer.target, ()))
    buffers = [device.allocator.alloc(BYTES, BufferSpec()) for _ in range(2)]
    program(*buffers, global_size=GRID, local_size=BLOCK)
    device.synchronize()
    return device, cubin, (launches[-1], program.cbuf_0, decode(sent))


def launch_by_doorbell(device, cubin, bank_words):
    """The trace tells where the QMD lies, and the kernel itself fetches it and the bank."""
    with tempfile.TemporaryFile(buffering=0) as trace:
        cuda, handles = ctypes.CDLL("libcuda.so.1"), [ctypes.c_void_p() for _ in range(4)]
        context, module, function, pinned = handles

        def call(name, *arguments):
            if result := getattr(cuda, name)(*arguments):
                raise RuntimeError(f"{name} gave {result}")

        def fetch(address):
            pointers = pinned, ctypes.c_void_p(address)
            arguments = (ctypes.c_void_p * 2)(*map(ctypes.addressof, pointers))
            call("cuLaunchKernel", function, *GRID, *BLOCK, 0, None, arguments, None)
            call("cuCtxSynchronize")
            return ctypes.string_at(pinned, BYTES)

        stderr = os.dup(2)
        os.dup2(trace.fileno(), 2)
        try:
            call("cuInit", 0)
            call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
            call("cuCtxSetCurrent", context)
            call("cuModuleLoadData", ctypes.byref(module), cubin)
            call("cuModuleGetFunction", ctypes.byref(function), module, b"copy")
            call("cuMemHostAlloc", ctypes.byref(pinned), ctypes.c_size_t(BYTES), 0)
            fetch(pinned.value)
            trace.seek(0)
            text = trace.read().decode()
            text = text[text.rindex(": host", 0, text.rindex("SHARED_WINDOW_HIGH")) :]  # the short check came before
            qmd = fetch(int(re.findall(r"QMD at (\w+)", text)[-1], 16))
            fields = fields_of(device, qmd)
            low, high = (value for name, value in fields.items() if fnmatchcase(name, "CONSTANT_BUFFER_ADDR_*_0"))
            bank = fetch((high << 32 | low) << (6 if QMD(device).ver == 5 else 0))
        finally:
            os.dup2(stderr, 2)
    methods = {name: int(word, 16) for name, word in re.findall(r": (?:host|compute) +(\w+) (\w+)", text)}
    return qmd, list(memoryview(bank).cast("I"))[:bank_words], methods


def fields_of(device, data):
    qmd = QMD(device, memoryview(bytearray(data)))
    table = QMD.fields[qmd.pref]
    arrays_of_three = re.compile(r"(RELEASE|DEPENDENT).*_[3-7]$|DEPENDENT_QMD_")
    names = sorted(table, key=lambda name: table[name][1])
    return {name: qmd.read(name) for name in names if not arrays_of_three.match(name)}


def bank_part(version, offset, theirs):
    places = {3: (range(0x18), range(0x18, 0x28), 0x28), 5: (range(0x360, 0x37C), range(0x2F8, 0x300), 0x37C)}
    shape, windows, top = places[version]
    if offset in shape:
        return "block and grid size"
    if offset in windows:
        return "windows"
    if offset == top:
        return "stack top"
    if version == 5 and offset in range(0x2F0, 0x2F8):
        return "shared window"
    return "words of ours alone" if not theirs else f"word {offset:#x}"


def differences(device, theirs, ours):
    their_fields, our_fields = fields_of(device, theirs[0]), fields_of(device, ours[0])
    for name in their_fields:
        yield name, their_fields[name], our_fields[name]
    for index, (their_word, our_word) in enumerate(zip(theirs[1], ours[1], strict=True)):
        yield f"bank: {bank_part(QMD(device).ver, 4 * index, their_word)}", their_word, our_word
    for name in sorted(theirs[2] | ours[2]):
        words = [methods.get(name, "none") for methods in (theirs[2], ours[2])]
        yield f"method {name}", *("sent" if PLACES.match(name) and word != "none" else word for word in words)


def main():
    os.environ["DOORBELL_DEBUG"] = "push"  # NVRTC may load libcuda, which reads this at once
    device, cubin, theirs = launch_by_tinygrad()
    ours = launch_by_doorbell(device, cubin, len(theirs[1]))
    reasons = {pattern: why for pattern, (versions, why) in REASONS.items() if QMD(device).ver in versions}
    unused, unexplained, same = set(reasons), 0, 0
    for name, their_value, our_value in differences(device, theirs, ours):
        if their_value == our_value:
            same += 1
            continue
        pattern = next((pattern for pattern in reasons if fnmatchcase(name, pattern)), None)
        unused.discard(pattern)
        unexplained += not pattern
        values = (value if isinstance(value, str) else hex(value) for value in (their_value, our_value))
        print("{:<46}{:>12}{:>12}  {}".format(name, *values, reasons.get(pattern, "NO REASON")))
    print(*(f"nothing differs in {pattern}" for pattern in sorted(unused)), sep="\n")
    print(f"{'FAIL' if unexplained or unused else 'PASS'} on {device.arch}: {same} fields, words and methods agree")
    return bool(unexplained or unused)


if __name__ == "__main__":
    sys.exit(main())
