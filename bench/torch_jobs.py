"""Whole PyTorch jobs, with random weights. Prints "name<TAB>value<TAB>unit" lines.

With the argument `decode` it runs only that job, once for each line of its input, and always on the same core.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torchvision
from transformers import LlamaConfig, LlamaForCausalLM

WEIGHT_FLOATS, WEIGHT_TENSORS = 8 << 20, 32
LLAMA_1B = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "num_attention_heads": 32}
TOKEN_RANGE = (3, 1000)  # past the special tokens
SHORT_PROMPT, LONG_PROMPT, NEW_TOKENS = 32, 2048, 32
PAUSE_SECONDS = 1.2
BATCH, IMAGE_SHAPE, SMALL_WIDTH, SMALL_LAYERS = 64, (3, 224, 224), 256, 12


def report(name: str, step: Callable[[], object], *, count: int, pause: float = 0, parts: int = 1) -> None:
    times = []
    for _ in range(count):
        time.sleep(pause)
        start = time.perf_counter()
        step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    print(f"{name}\t{statistics.median(times) * 1e3 / parts:.4g}\tms", flush=True)


def time_inference(*, only_decodes: bool = False) -> None:
    with torch.device("cuda"):
        llama = LlamaForCausalLM(LlamaConfig(**LLAMA_1B)).bfloat16().eval()
        short, long = (torch.randint(*TOKEN_RANGE, (1, length)) for length in (SHORT_PROMPT, LONG_PROMPT))

    def decode() -> None:
        llama.generate(short, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, pad_token_id=0)

    with torch.no_grad():
        if only_decodes:
            decode()
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
            for _ in sys.stdin:
                report("decode_token", decode, count=1, parts=NEW_TOKENS)
        else:
            report("decode_token", decode, count=7, parts=NEW_TOKENS)
            report("prefill_after_pause", lambda: llama(long), count=5, pause=PAUSE_SECONDS)


def time_training(name: str, model: torch.nn.Module, batch: torch.Tensor, *, count: int) -> None:
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5)

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            model(batch).float().square().mean().backward()
        optimiser.step()

    report(name, step, count=count)


def main() -> None:
    torch.manual_seed(0)
    if sys.argv[1:] == ["decode"]:
        time_inference(only_decodes=True)
        return
    weights = [torch.ones(WEIGHT_FLOATS) for _ in range(WEIGHT_TENSORS)]
    report("load_weights", lambda: [tensor.cuda() for tensor in weights], count=5)
    time_inference()
    with torch.device("cuda"):
        pairs = [(torch.nn.Linear(SMALL_WIDTH, SMALL_WIDTH), torch.nn.GELU()) for _ in range(SMALL_LAYERS)]
        small = torch.nn.Sequential(*(layer for pair in pairs for layer in pair))
        resnet = torchvision.models.resnet50()
        rows, images = torch.randn(BATCH, SMALL_WIDTH), torch.randn(BATCH, *IMAGE_SHAPE)
    time_training("train_small_step", small, rows, count=500)
    time_training("train_resnet50_step", resnet, images, count=50)


if __name__ == "__main__":
    main()
