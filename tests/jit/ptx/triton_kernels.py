"""The kernels of compare_triton.py. Each takes two square matrices and writes a third."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def softmax(a, b, out, SIZE: tl.constexpr, TILE: tl.constexpr):
    column = tl.arange(0, SIZE)
    place = tl.program_id(0) * SIZE + column
    row = tl.load(a + place, mask=column < SIZE - 3, other=-float("inf")) + tl.load(b + place)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + place, powers / tl.sum(powers, 0))


@triton.jit
def row_functions(a, b, out, SIZE: tl.constexpr, TILE: tl.constexpr):
    place = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    x, y = tl.load(a + place), tl.load(b + place)
    mixed = tl.sort(x) + tl.cumsum(y, 0) + tl.argmax(x * y, 0) / SIZE + tl.randn(7, place)
    precise = libdevice.erf(x) + libdevice.pow(tl.abs(x), y + 2) + libdevice.sin(y.to(tl.float64) * 1e9).to(tl.float32)
    tl.atomic_add(out + place, mixed + precise + x.to(tl.bfloat16) * y.to(tl.bfloat16))


@triton.jit
def matmul(a, b, out, SIZE: tl.constexpr, TILE: tl.constexpr):
    step = tl.arange(0, TILE)
    rows, columns = tl.program_id(0) * TILE + step, tl.program_id(1) * TILE + step
    total = tl.zeros((TILE, TILE), tl.float32)
    for depth in range(0, SIZE, TILE):
        left = tl.load(a + rows[:, None] * SIZE + (depth + step)[None, :], mask=rows[:, None] < SIZE - 5, other=0)
        total = tl.dot(left, tl.load(b + (depth + step)[:, None] * SIZE + columns[None, :]), total)
    tl.store(out + rows[:, None] * SIZE + columns[None, :], total)


@triton.jit
def matmul_of_narrow_types(a, b, out, SIZE: tl.constexpr, TILE: tl.constexpr):
    step = tl.arange(0, TILE)
    rows, columns = tl.program_id(0) * TILE + step, tl.program_id(1) * TILE + step
    left = tl.load(a + rows[:, None] * SIZE + step[None, :])
    right = tl.load(b + step[:, None] * SIZE + columns[None, :])
    whole = tl.dot((left * 8).to(tl.int8), (right * 8).to(tl.int8))
    total = tl.dot(left.to(tl.float8e4nv), right.to(tl.float8e4nv)) + whole / 64
    tl.store(out + rows[:, None] * SIZE + columns[None, :], total)


@triton.jit
def matmul_with_descriptors(a, b, out, SIZE: tl.constexpr, TILE: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [SIZE, SIZE], [SIZE, 1], [TILE, TILE])
    right = tl.make_tensor_descriptor(b, [SIZE, SIZE], [SIZE, 1], [TILE, TILE])
    result = tl.make_tensor_descriptor(out, [SIZE, SIZE], [SIZE, 1], [TILE, TILE])
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for depth in range(0, SIZE, TILE):
        total = tl.dot(left.load([row, depth]), right.load([column, depth]).T, total)
    result.store([row, column], total)


@triton.jit
def matmul_with_specialized_warps(a, b, out, SIZE: tl.constexpr, TILE: tl.constexpr):
    DEPTH: tl.constexpr = 64
    left = tl.make_tensor_descriptor(a, [SIZE, SIZE], [SIZE, 1], [TILE, DEPTH])
    right = tl.make_tensor_descriptor(b, [SIZE, SIZE], [SIZE, 1], [TILE, DEPTH])
    result = tl.make_tensor_descriptor(out, [SIZE, SIZE], [SIZE, 1], [TILE, TILE])
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for depth in tl.range(0, SIZE, DEPTH, warp_specialize=True):
        total = tl.dot(left.load([row, depth]), right.load([column, depth]).T, total)
    result.store([row, column], total)


@triton.jit
def attention(a, b, out, SIZE: tl.constexpr, TILE: tl.constexpr):
    """Causal, with the queries in a, and the keys and values side by side in b."""
    step = tl.arange(0, TILE)
    rows = tl.program_id(0) * TILE + step
    queries = tl.load(a + rows[:, None] * SIZE + step[None, :])
    peak, weight = tl.full((TILE,), -float("inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * TILE, TILE):
        place = b + (start + step)[:, None] * SIZE + step[None, :]
        scores = tl.dot(queries, tl.load(place).T) * 0.125
        scores = tl.where(rows[:, None] >= (start + step)[None, :], scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        powers, decay = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        weight, peak = weight * decay + tl.sum(powers, 1), new_peak
        total = tl.dot(powers.to(tl.float16), tl.load(place + TILE), total * decay[:, None])
    tl.store(out + rows[:, None] * SIZE + step[None, :], total / weight[:, None])
