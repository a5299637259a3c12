"""PyTorch: its other allocators, running out of memory, NCCL on one GPU, the profiler, and tensors in two processes."""

import os
import subprocess
import sys

import cases
import torch
import torch.distributed as distributed

CHURN = """
import torch
for size in 1 << 10, 3 << 20, 9 << 20:
    kept = [torch.empty(size, device="cuda") for _ in range(3)]
    for value, tensor in enumerate(kept):
        tensor[-64:] = value
    assert [tensor[-64:].sum().item() for tensor in kept] == [0, 64, 128]
    del kept, tensor
    torch.cuda.empty_cache()
graph, total = torch.cuda.CUDAGraph(), torch.zeros(64, device="cuda")
with torch.cuda.graph(graph):
    total += torch.ones(64, device="cuda")
graph.replay()
graph.replay()
assert total.sum().item() == 128 and torch.ones(64).pin_memory().cuda(non_blocking=True).sum().item() == 64
"""


def churn(settings):
    subprocess.run([sys.executable, "-c", CHURN], env=os.environ | {"PYTORCH_CUDA_ALLOC_CONF": settings}, check=True)


def expandable_segments():
    churn("expandable_segments:True,pinned_use_cuda_host_register:True")


def stream_ordered_allocator():
    churn("backend:cudaMallocAsync")


def out_of_memory():
    try:
        torch.empty(2 * torch.cuda.mem_get_info()[1], dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError:
        assert torch.ones(4, device="cuda").sum().item() == 4
    else:
        raise AssertionError("it got twice the GPU's memory")


def nccl():
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    layer = torch.nn.Linear(8, 1).cuda()
    torch.nn.parallel.DistributedDataParallel(layer)(torch.ones(4, 8, device="cuda")).sum().backward()
    gathered = torch.empty_like(layer.weight)
    distributed.all_gather_into_tensor(gathered, layer.weight.grad)
    distributed.all_reduce(gathered, distributed.ReduceOp.AVG)
    assert gathered.tolist() == [[4] * 8]
    distributed.destroy_process_group()


def profiler():
    with torch.profiler.profile() as profile:
        assert torch.ones(64, device="cuda").sum().item() == 64
    assert "aten::sum" in {event.name for event in profile.events()}


def double(tensor):
    tensor *= 2
    torch.cuda.synchronize()


def shared_tensor():
    tensor = torch.arange(64, device="cuda")
    child = torch.multiprocessing.get_context("spawn").Process(target=double, args=(tensor,))
    child.start()
    child.join()
    assert child.exitcode == 0 and tensor.tolist() == list(range(0, 128, 2))


if __name__ == "__main__":
    cases.run(expandable_segments, stream_ordered_allocator, out_of_memory, nccl, profiler, shared_tensor)
