"""distilgpt2 on the CPU and on the software GPU, in seconds. It needs PyTorch and Transformers.

Run it under `doorbell run --soft`.
"""

import argparse
import time
from collections.abc import Callable

import torch
from transformers import GPT2LMHeadModel, GPT2Tokenizer  # the Auto classes would import these during the first load

MODEL, USUAL_TOKENS = "distilbert/distilgpt2", 8
PROMPT = "The months are January, February, March, April, May, June, July, August, September,"


def generate(device: str, dtype: torch.dtype, count: int, clock: Callable[[], float]) -> tuple[float, str]:
    """It continues the prompt once one token has loaded the kernels, and gives the time and the text."""
    tokenizer = GPT2Tokenizer.from_pretrained(MODEL)
    model = GPT2LMHeadModel.from_pretrained(MODEL, dtype=dtype).to(device)
    prompt = tokenizer(PROMPT, return_tensors="pt").to(device)
    model.generate(**prompt, max_new_tokens=1, pad_token_id=0).cpu()
    start = clock()
    tokens = model.generate(**prompt, max_new_tokens=count, pad_token_id=0).cpu()
    return clock() - start, tokenizer.decode(tokens[0, -count:])


def main() -> None:
    imports = time.process_time()  # one thread has done them
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=["float32", "bfloat16"])
    parser.add_argument("--tokens", type=int, default=USUAL_TOKENS)
    parser.add_argument("--wall", action="store_true", help="go by the wall clock, and not by CPU time")
    options = parser.parse_args()
    clock = time.perf_counter if options.wall else time.process_time
    print(f"{'type':10}{'device':8}{'tokens':>8}{'with loading':>14}{'whole job':>11}  text")
    for name in options.types:
        for device in "cpu", "cuda":
            start = clock()
            seconds, text = generate(device, getattr(torch, name), options.tokens, clock)
            loaded = clock() - start
            print(f"{name:10}{device:8}{seconds:8.2f}{loaded:14.2f}{imports + loaded:11.2f}  {text!r}", flush=True)


if __name__ == "__main__":
    main()
