"""Triton: add and matmul. PyTorch supplies memory and copies only."""

import torch
import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


@triton.jit
def matmul(a, b, out, N: tl.constexpr, TILE: tl.constexpr):
    step = tl.arange(0, TILE)
    rows = tl.program_id(0) * TILE + step
    cols = tl.program_id(1) * TILE + step
    acc = tl.zeros((TILE, TILE), tl.float32)
    for k in range(0, N, TILE):
        left = tl.load(a + rows[:, None] * N + (k + step)[None, :])
        right = tl.load(b + (k + step)[:, None] * N + cols[None, :])
        acc += tl.dot(left, right)
    tl.store(out + rows[:, None] * N + cols[None, :], acc)


torch.manual_seed(0)
n = 256
a, b = (torch.randint(-4, 5, (n, n)).float() for _ in range(2))
out = torch.empty(n, n, device="cuda")
add[(n * n // 1024,)](a.cuda(), b.cuda(), out, n * n, BLOCK=1024)
assert torch.equal(out.cpu(), a + b)
matmul[(n // 64, n // 64)](a.half().cuda(), b.half().cuda(), out, N=n, TILE=64)
assert torch.equal(out.cpu(), a @ b)
print("PASS")
