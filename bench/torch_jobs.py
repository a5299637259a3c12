"""Whole PyTorch jobs, with random weights. Prints "name<TAB>value<TAB>unit" lines.

With the argument `decode` it runs only that job, in turns with and without the marks of `doorbell trace --marked`.
"""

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
PAUSE_SECONDS, MARKED_PAIRS = 1.2, 25
WIDTH, HEADS, CONTEXT, LAYERS = 2048, 16, 128, 8
BATCH, IMAGE_SHAPE, SMALL_WIDTH, SMALL_LAYERS = 64, (3, 224, 224), 256, 12


def seconds_of(step: Callable[[], object], pause: float = 0) -> float:
    time.sleep(pause)
    start = time.perf_counter()
    step()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def print_median(name: str, times: list[float], parts: int) -> None:
    print(f"{name}\t{statistics.median(times) * 1e3 / parts:.4g}\tms", flush=True)


def report(name: str, step: Callable[[], object], *, count: int, pause: float = 0, parts: int = 1) -> None:
    print_median(name, [seconds_of(step, pause) for _ in range(count)], parts)


def report_marked(step: Callable[[], object]) -> None:
    """Two processes differ by far more than tracing adds, and so do two minutes. Two neighbouring runs do not."""
    plain, added = [], []
    for _ in range(MARKED_PAIRS):
        plain.append(seconds_of(step))
        with torch.cuda.profiler.profile():
            added.append(seconds_of(step) - plain[-1])
    print_median("decode_token", plain, NEW_TOKENS)
    print_median("added", added, NEW_TOKENS)


def time_inference(*, only_decodes: bool = False) -> None:
    with torch.device("cuda"):
        llama = LlamaForCausalLM(LlamaConfig(**LLAMA_1B)).bfloat16().eval()
        short, long = (torch.randint(*TOKEN_RANGE, (1, length)) for length in (SHORT_PROMPT, LONG_PROMPT))

    def decode() -> None:
        llama.generate(short, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, pad_token_id=0)

    with torch.no_grad():
        if only_decodes:
            decode()
            report_marked(decode)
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


def time_replay(name: str, model: torch.nn.Module, *inputs: torch.Tensor) -> None:
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model.eval()(*inputs)
        with torch.cuda.graph(graph):
            model(*inputs)
    report(name, graph.replay, count=300)


def time_replays() -> None:
    """Inference engines run graphs like these: hundreds of short kernels, each with other code than the one before."""
    with torch.device("cuda"):
        layer = torch.nn.TransformerDecoderLayer(WIDTH, HEADS, batch_first=True)
        decoder = torch.nn.TransformerDecoder(layer, LAYERS).half()
        resnet = torchvision.models.resnet50().half()
        token, context, image = torch.randn(1, 1, WIDTH), torch.randn(1, CONTEXT, WIDTH), torch.randn(1, *IMAGE_SHAPE)
    time_replay("replay_decoder", decoder, token.half(), context.half())
    time_replay("replay_resnet50", resnet, image.half().contiguous(memory_format=torch.channels_last))


def main() -> None:
    torch.manual_seed(0)
    if sys.argv[1:] == ["decode"]:
        time_inference(only_decodes=True)
        return
    weights = [torch.ones(WEIGHT_FLOATS) for _ in range(WEIGHT_TENSORS)]
    report("load_weights", lambda: [tensor.cuda() for tensor in weights], count=5)
    time_replays()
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
