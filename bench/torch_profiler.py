"""A small PyTorch operation before, under and after torch.profiler. Prints "name<TAB>value<TAB>unit" lines."""

import torch
from torch.profiler import ProfilerActivity, profile
from torch_overheads import median_us

REPEATS = 2000


def main() -> None:
    x = torch.zeros(1024, device="cuda")

    def report(name: str) -> None:
        print(f"{name}\t{median_us(lambda: x.add_(1), REPEATS):.4g}\tus")

    median_us(lambda: x.add_(1), REPEATS)
    report("op_before_profiler")
    with profile(activities=[ProfilerActivity.CUDA]):
        report("op_under_gpu_profiler")
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]):
        report("op_under_profiler")
    report("op_after_profiler")
    with profile(activities=[ProfilerActivity.CPU]):
        report("op_under_cpu_profiler")


if __name__ == "__main__":
    main()
