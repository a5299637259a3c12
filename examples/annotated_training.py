"""A training loop with NVTX ranges, whose next batch is copied while the GPU works on the last.

    doorbell trace -o trace.json -- python examples/annotated_training.py [WIDTH]
"""

import sys

import torch
from torch.cuda import nvtx

WIDTH, STEPS = int(sys.argv[1]) if sys.argv[1:] else 2048, 20

layers = torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU(), torch.nn.Linear(WIDTH, WIDTH)
model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16)
optimiser = torch.optim.SGD(model.parameters(), lr=WIDTH / 200)
data = torch.randn(4 * WIDTH, WIDTH, dtype=torch.bfloat16).pin_memory()
copier, batch, losses = torch.cuda.Stream(), data.cuda(), []

for _ in range(STEPS):
    with nvtx.range("step"):
        with nvtx.range("prefetch"), torch.cuda.stream(copier):
            next_batch = data.to("cuda", non_blocking=True)
        with nvtx.range("forward"):
            loss = model(batch).square().mean()
        with nvtx.range("backward"):
            loss.backward()
        with nvtx.range("update"):
            optimiser.step()
            optimiser.zero_grad()
        torch.cuda.current_stream().wait_stream(copier)
        losses.append(loss.item())
        batch = next_batch

assert losses[-1] < losses[0], losses
print("PASS")
