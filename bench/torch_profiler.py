"""A small PyTorch operation before, under and after torch.profiler. Prints "name<TAB>value<TAB>unit" lines."""

import gc

import torch
from torch.profiler import ProfilerActivity, profile
from torch_overheads import median_us

REPEATS, SETTLING_ROUNDS = 2000, 3


def main() -> None:
    x = torch.zeros(1024, device="cuda")

    def report(name: str) -> None:
        print(f"{name}\t{median_us(lambda: x.add_(1), REPEATS):.4g}\tus")

    def settle() -> None:
        """Any profile, even one of the CPU alone, leaves Python's and malloc's heaps slow for a moment."""
        gc.collect()
        for _ in range(SETTLING_ROUNDS):
            median_us(lambda: x.add_(1), REPEATS)

    settle()
    report("op_before_profiler")
    with profile(activities=[ProfilerActivity.CUDA]):
        report("op_under_gpu_profiler")
    settle()
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]):
        report("op_under_profiler")
    settle()
    report("op_after_profiler")


if __name__ == "__main__":
    main()
