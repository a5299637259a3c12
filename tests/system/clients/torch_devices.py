"""PyTorch on two GPUs in one process: expandable segments, DataParallel, and what NVML tells of them."""

import copy
import os

os.environ["PYTORCH_ALLOC_CONF"] = "expandable_segments:True"

import pynvml
import torch
from torch import nn

MIB = 1 << 20


def segments_grow_and_peers_reach_them():
    numbers = torch.arange(1000.0)
    first, large = numbers.to("cuda:0"), torch.empty(100 * MIB, dtype=torch.uint8, device="cuda:0")
    assert torch.cuda.can_device_access_peer(0, 1)
    torch.testing.assert_close((first[::2].to("cuda:1") * 2).cpu(), numbers[::2] * 2)
    large[-4:] = 7
    assert large[-4:].to("cuda:1").tolist() == [7] * 4
    assert all(segment["is_expandable"] for segment in torch.cuda.memory_snapshot())
    reserved = torch.cuda.memory_reserved(0)
    del large
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved(0) <= reserved - 80 * MIB


def data_parallel_matches_the_cpu():
    model, inputs = nn.Sequential(nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 4)), torch.randn(8, 16)
    parallel = nn.DataParallel(copy.deepcopy(model).cuda())
    assert parallel.device_ids == [0, 1]
    model(inputs).square().sum().backward()
    parallel(inputs.cuda()).square().sum().backward()
    for wanted, got in zip(model.parameters(), parallel.parameters(), strict=True):
        torch.testing.assert_close(got.grad.cpu(), wanted.grad)


def nvml_sees_this_process():
    pynvml.nvmlInit()
    gpu = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{torch.cuda.get_device_properties(1).uuid}")
    torch.cuda.empty_cache()
    before = pynvml.nvmlDeviceGetMemoryInfo(gpu).used
    held = torch.empty(200 * MIB, dtype=torch.uint8, device="cuda:1")
    assert pynvml.nvmlDeviceGetMemoryInfo(gpu).used >= before + 180 * MIB
    assert [process.pid for process in pynvml.nvmlDeviceGetComputeRunningProcesses(gpu)] == [os.getpid()]
    while torch.cuda.utilization(1) < 20:
        held[:MIB].add_(1)
        torch.cuda.synchronize(1)


torch.manual_seed(0)
segments_grow_and_peers_reach_them()
data_parallel_matches_the_cpu()
nvml_sees_this_process()
print("PASS")
