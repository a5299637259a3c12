#!/usr/bin/env python3
"""Runs kernels that Triton writes, as we compile their PTX and as Triton's own cubin. It needs Triton, but no PyTorch.

    compare_triton.py            compiles and runs
    compare_triton.py --save D   only compiles, into the folder D
    compare_triton.py --load D   only runs; this needs no Triton
"""

import argparse
import ctypes
import json
import random
import struct
import sys
import tempfile
from pathlib import Path

from compare_forms import Gpu

SIZE, TILE, WIDE_TILE = 256, 64, 128
PTX_VERSION = 87
SCRATCH_BYTES = 1 << 20
CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
TOLERANCE = 2e-3  # the compilers may fuse different products and sums


def save(folder):
    import triton
    import triton_kernels as kernels
    from triton.backends.compiler import GPUTarget

    rows, strips, tiles, wide_tiles = (SIZE, 1), (SIZE // TILE, 1), (SIZE // TILE,) * 2, (SIZE // WIDE_TILE,) * 2
    cases = {
        "softmax": (kernels.softmax, "fp32", rows, TILE, {}),
        "row_functions": (kernels.row_functions, "fp32", rows, TILE, {}),
        "matmul_f16": (kernels.matmul, "fp16", tiles, TILE, {}),
        "matmul_tf32": (kernels.matmul, "fp32", tiles, TILE, {"num_stages": 2}),
        "matmul_wide": (kernels.matmul, "fp16", wide_tiles, WIDE_TILE, {"num_stages": 2, "num_warps": 8}),
        "matmul_narrow_types": (kernels.matmul_of_narrow_types, "fp16", tiles, TILE, {}),
        "matmul_descriptors": (kernels.matmul_with_descriptors, "fp16", tiles, TILE, {}),
        "matmul_specialized": (kernels.matmul_with_specialized_warps, "fp16", wide_tiles, WIDE_TILE, {"num_stages": 2}),
        "attention": (kernels.attention, "fp16", strips, TILE, {"num_stages": 2}),
    }
    for name, (kernel, element, grid, tile, options) in cases.items():
        signature = {"a": "*" + element, "b": "*" + element, "out": "*fp32", "SIZE": "constexpr", "TILE": "constexpr"}
        aligned = {(index,): [["tt.divisibility", 16]] for index in range(3)}
        source = triton.compiler.ASTSource(kernel, signature, {"SIZE": SIZE, "TILE": tile}, aligned)
        compiled = triton.compile(source, GPUTarget("cuda", 90, 32), options | {"ptx_version": PTX_VERSION})
        (folder / f"{name}.ptx").write_text(compiled.asm["ptx"])
        (folder / f"{name}.cubin").write_bytes(compiled.asm["cubin"])
        facts = compiled.metadata
        launch = {"kernel": facts.name, "grid": grid, "threads": 32 * facts.num_warps, "shared": facts.shared}
        (folder / f"{name}.json").write_text(json.dumps(launch | {"format": "e" if element == "fp16" else "f"}))


def run(gpu, image, launch):
    generator, count = random.Random(1), SIZE * SIZE
    layout = f"{count}{launch['format']}"
    inputs = [struct.pack(layout, *(generator.randint(-8, 8) / 8 for _ in range(count))) for _ in "ab"]
    output, function = ctypes.create_string_buffer(4 * count), ctypes.c_void_p()
    # Triton adds two pointers of its own: room for tensor maps, and for its profiler.
    buffers = [gpu.buffer(data) for data in [*inputs, output.raw, bytes(SCRATCH_BYTES), bytes(SCRATCH_BYTES)]]
    gpu.call("cuModuleGetFunction", ctypes.byref(function), gpu.load(image), launch["kernel"].encode())
    gpu.call("cuFuncSetAttribute", function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, launch["shared"])
    arguments = (ctypes.c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
    shape = [*launch["grid"], 1, launch["threads"], 1, 1]
    gpu.call("cuLaunchKernel", function, *shape, launch["shared"], None, arguments, None)
    gpu.call("cuMemcpyDtoH_v2", output, buffers[2], ctypes.c_size_t(len(output)))
    return struct.unpack(f"{count}f", output.raw)


def load(folder):
    gpu, wrong, cases = Gpu(), 0, sorted(folder.glob("*.json"))
    for case in cases:
        launch = json.loads(case.read_text())
        theirs, ours = (run(gpu, case.with_suffix(suffix).read_bytes(), launch) for suffix in (".cubin", ".ptx"))
        scale = max(map(abs, theirs))
        is_right = scale > 0 and all(abs(a - b) <= TOLERANCE * scale for a, b in zip(ours, theirs, strict=True))
        print(case.stem, "is WRONG" if not is_right else "is equal" if ours == theirs else "is close", flush=True)
        wrong += not is_right
    print(f"{len(cases) - wrong} passed, {wrong} failed")
    return 1 if wrong or not cases else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--save", type=Path)
    parser.add_argument("--load", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.save or options.load or Path(temporary)
        if not options.load:
            folder.mkdir(parents=True, exist_ok=True)
            save(folder)
        return 0 if options.save else load(folder)


if __name__ == "__main__":
    sys.exit(main())
