"""Transformers: greedy generation with a key-value cache from a small Llama with random weights, against the CPU."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

NEW_TOKENS = 8
CONFIG = LlamaConfig(
    vocab_size=256, hidden_size=64, intermediate_size=128, num_hidden_layers=2, num_attention_heads=4, eos_token_id=None
)


def generate(device):
    torch.manual_seed(0)
    model = LlamaForCausalLM(CONFIG).eval().to(device)
    return model.generate(torch.tensor([[1, 7, 42]], device=device), max_new_tokens=NEW_TOKENS, do_sample=False)[0]


tokens = generate("cuda").tolist()
assert tokens == generate("cpu").tolist() and len(set(tokens)) > NEW_TOKENS // 2
print("RESULT", *tokens)
print("PASS")
