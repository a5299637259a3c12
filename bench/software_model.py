"""distilgpt2 on the CPU and on the software GPU, in seconds of CPU time. It needs PyTorch and Transformers.

usage: doorbell run --soft -- python software_model.py [float32] [bfloat16]
"""

import sys
import time

import torch
from transformers import GPT2LMHeadModel, GPT2Tokenizer  # the Auto classes would import these during the first load

MODEL, NEW_TOKENS = "distilbert/distilgpt2", 8
PROMPT = "The months are January, February, March, April, May, June, July, August, September,"


def generate(device: str, dtype: torch.dtype) -> tuple[float, str]:
    """It continues the prompt once one token has loaded the kernels, and gives the time and the text."""
    tokenizer = GPT2Tokenizer.from_pretrained(MODEL)
    model = GPT2LMHeadModel.from_pretrained(MODEL, dtype=dtype).to(device)
    prompt = tokenizer(PROMPT, return_tensors="pt").to(device)
    model.generate(**prompt, max_new_tokens=1, pad_token_id=0).cpu()
    start = time.process_time()
    tokens = model.generate(**prompt, max_new_tokens=NEW_TOKENS, pad_token_id=0).cpu()
    return time.process_time() - start, tokenizer.decode(tokens[0, -NEW_TOKENS:])


def main(*types: str) -> None:
    imports = time.process_time()
    print(f"{'type':10}{'device':8}{'tokens':>8}{'with loading':>14}{'whole job':>11}  text")
    for name in types or ["float32", "bfloat16"]:
        for device in "cpu", "cuda":
            start = time.process_time()
            seconds, text = generate(device, getattr(torch, name))
            loaded = time.process_time() - start
            print(f"{name:10}{device:8}{seconds:8.2f}{loaded:14.2f}{imports + loaded:11.2f}  {text!r}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
