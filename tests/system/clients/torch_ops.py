"""PyTorch: tensor operations and matmul, against the CPU."""

import torch

torch.manual_seed(0)
a, b = (torch.randint(-2, 3, (256, 256)).float() for _ in range(2))
for op in (
    lambda x, y: (2 * x + y).relu(),
    lambda x, y: x.sum(0) + y.amax(1),
    lambda x, y: x.softmax(1),
    lambda x, y: torch.cat([x, y.t()]).sort(1).values,
    lambda x, y: x @ y,
    lambda x, y: (x[:, :32].bfloat16() @ y[:32].bfloat16()).float(),
):
    torch.testing.assert_close(op(a.cuda(), b.cuda()).cpu(), op(a, b))
assert abs(torch.rand(1 << 16, device="cuda").mean().item() - 0.5) < 0.01
print("PASS")
