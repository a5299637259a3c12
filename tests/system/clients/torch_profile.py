"""PyTorch: torch.profiler on a training step and on its replay as a graph.

With --large the kernels are long, and each line "WORK<TAB>phase<TAB>name<TAB>count<TAB>microseconds" gives one kind of
work, with its median time. profiles.py compares those between the stacks.
"""

import json
import statistics
import sys
import tempfile
from collections import Counter, defaultdict

import torch
from torch.profiler import ProfilerActivity, profile, record_function

IS_LARGE = "--large" in sys.argv
WIDTH, ROWS, STEPS, WARM_UP = (4096, 8192, 30, 150) if IS_LARGE else (32, 16, 1, 1)
GPU_WORK = ("kernel", "gpu_memcpy", "gpu_memset")

torch.manual_seed(0)
kind = torch.bfloat16 if IS_LARGE else torch.float32
layers = torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU(), torch.nn.LayerNorm(WIDTH), torch.nn.Linear(WIDTH, WIDTH)
model = torch.nn.Sequential(*layers).to("cuda", kind)
optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
pinned = torch.randn(ROWS // 8, WIDTH, dtype=kind).pin_memory()
batch = torch.randn(ROWS, WIDTH, device="cuda", dtype=kind)


def step():
    optimiser.zero_grad()
    loss = model(batch.clone()).float().square().mean()
    loss.backward()
    optimiser.step()
    return loss.detach()


def profiled(phase, work):
    """Gives the events of the GPU, and all events."""
    for _ in range(WARM_UP):
        work()
    torch.cuda.synchronize()
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        for _ in range(STEPS):
            with record_function("step"):
                batch[: len(pinned)].copy_(pinned, non_blocking=True)
                loss = work()
        loss.item()
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        with open(file.name) as written:
            events = [event for event in json.load(written)["traceEvents"] if event["ph"] == "X"]
    work_events = [event for event in events if event["cat"] in GPU_WORK]
    calls = {event["args"]["correlation"]: event for event in events if event["cat"] in ("cuda_runtime", "cuda_driver")}
    names = Counter(event["name"] for event in work_events)
    assert names["Memcpy HtoD (Pinned -> Device)"] == STEPS, names
    assert sum(count for name, count in names.items() if name.startswith("Memcpy DtoH")) == 1, names
    assert any("Gelu" in name for name in names), names
    times = defaultdict(list)
    for event in work_events:
        times[event["name"], str(event["args"].get("grid", ""))].append(event["dur"])
        if call := calls.get(event["args"]["correlation"]):
            assert event["ts"] >= call["ts"] - 5, (call, event)  # the clocks may differ by microseconds
    for (name, grid), durations in times.items() if IS_LARGE else ():
        print("WORK", phase, name + grid, len(durations), statistics.median(durations), sep="\t")
    return profiler, work_events, calls


side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    profiler, eager, calls = profiled("step", step)
assert "cudaLaunchKernel" in {calls[event["args"]["correlation"]]["name"] for event in eager if "grid" in event["args"]}
operators = {row.key: row for row in profiler.key_averages()}
assert operators["aten::gelu"].device_time_total > 0 and operators["aten::addmm"].device_time_total > 0

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph, stream=side):
    captured = step()
_, replayed, calls = profiled("graph", lambda: (graph.replay(), captured)[1])
kernels = [[event for event in events if event["cat"] == "kernel"] for events in (eager, replayed)]
assert {calls[event["args"]["correlation"]]["name"] for event in kernels[1]} == {"cudaGraphLaunch"}
assert not {event["name"] for event in kernels[0]} - {event["name"] for event in kernels[1]}
print("PASS")
