"""PyTorch: a data loader whose workers fork from a process that uses the GPU, with pinned batches."""

import torch

ROWS, COLUMNS, EPOCHS = 256, 1024, 2

data = torch.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
total = torch.zeros(COLUMNS, dtype=torch.int64, device="cuda")
pinned_before_the_fork = data[1].pin_memory()
loader = torch.utils.data.DataLoader(
    torch.utils.data.TensorDataset(data),
    batch_size=16,
    shuffle=True,
    num_workers=2,
    pin_memory=True,
    multiprocessing_context="fork",
)
for _ in range(EPOCHS):
    for (batch,) in loader:
        assert batch.is_pinned()
        total += batch.cuda(non_blocking=True).sum(0)
        # A write while the children live must not give the parent a copy of the page that the GPU does not see.
        pinned_before_the_fork += 1
        assert torch.equal(pinned_before_the_fork.cuda(non_blocking=True).cpu(), pinned_before_the_fork)
assert torch.equal(total.cpu(), EPOCHS * data.sum(0))
print("PASS")
