"""One rank of a job under torchrun. Each argument names a part, and each part is checked against the CPU."""

import os
import signal
import sys
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
DEVICE = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
STEPS, BATCH, WIDTH = 3, 8, 16


def part_of(rank, count):
    return (torch.arange(count) % 251 * (rank + 1)).float()


def expect(got, wanted):
    torch.testing.assert_close(got.cpu(), wanted, rtol=0, atol=0)


def collectives():
    for count in 3 * SIZE, 70001 * SIZE:  # NCCL takes other protocols for larger ones
        parts = [part_of(rank, count) for rank in range(SIZE)]
        own, total = parts[RANK].to(DEVICE), sum(parts)
        dist.all_reduce(result := own.clone())
        expect(result, total)
        dist.all_gather_into_tensor(result := own.new_empty(count * SIZE), own)
        expect(result, torch.cat(parts))
        dist.reduce_scatter_tensor(result := own.new_empty(count // SIZE), own)
        expect(result, total.chunk(SIZE)[RANK])
        dist.broadcast(result := own.clone(), SIZE - 1)
        expect(result, parts[-1])
        result = torch.empty_like(own)
        ring = [dist.P2POp(dist.isend, own, (RANK + 1) % SIZE), dist.P2POp(dist.irecv, result, (RANK - 1) % SIZE)]
        for request in dist.batch_isend_irecv(ring):
            request.wait()
        expect(result, parts[RANK - 1])


def captured():
    numbers, graph = torch.ones(100, device=DEVICE), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        dist.all_reduce(numbers)
        numbers += 1
    graph.replay()
    graph.replay()
    expect(numbers, torch.full([100], (SIZE + 1.0) * SIZE + 1))


def losses_of(wrap, device, share):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 4))
    inputs, targets = torch.randn(STEPS, BATCH, WIDTH), torch.randn(STEPS, BATCH, 4)
    model, losses = wrap(model.to(device)), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.9)
    for given, wanted in zip(inputs, targets, strict=True):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(share(given).to(device)), share(wanted).to(device))
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def train(wrap):
    losses = losses_of(wrap, DEVICE, lambda batch: batch.chunk(SIZE)[RANK])
    dist.all_reduce(losses)
    torch.testing.assert_close(losses.cpu() / SIZE, losses_of(lambda model: model, "cpu", lambda batch: batch))


def shard(model):
    fully_shard(model[0])
    return fully_shard(model)


def die():
    """The last rank is killed while the others wait for it in a collective."""
    numbers = torch.ones(8, device=DEVICE)
    dist.all_reduce(numbers)
    torch.cuda.synchronize()
    if RANK == SIZE - 1:
        os.kill(os.getpid(), signal.SIGKILL)
    try:
        dist.all_reduce(numbers, async_op=True).wait(timedelta(seconds=2))
    except dist.DistBackendError:
        dist.distributed_c10d._abort_process_group()
        expect(part_of(0, 8).to(DEVICE) * 2, part_of(1, 8))
        print("SURVIVED", flush=True)
        sys.exit()
    raise AssertionError("the collective ended without its last rank")


PARTS = {
    "collectives": collectives,
    "captured": captured,
    "ddp": lambda: train(nn.parallel.DistributedDataParallel),
    "fsdp": lambda: train(shard),
    "die": die,
}

torch.cuda.set_device(DEVICE)
dist.init_process_group("nccl", device_id=DEVICE)
for name in sys.argv[1:]:
    PARTS[name]()
dist.destroy_process_group()
