"""Transformers: distilgpt2 continues a text in bfloat16. The CPU scores the same tokens in single precision."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL, PROMPT, NEW_TOKENS = "distilbert/distilgpt2", "Monday, Tuesday, Wednesday, Thursday,", 3
TOLERANCE = 1.0  # the scores lie near -60, where bfloat16 has steps of 0.25

tokenizer = AutoTokenizer.from_pretrained(MODEL)
prompt = tokenizer(PROMPT, return_tensors="pt").to("cuda")
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16).to("cuda")
made = model.generate(**prompt, max_new_tokens=NEW_TOKENS, output_logits=True, return_dict_in_generate=True)
scores, tokens = torch.cat(made.logits), made.sequences.cpu()
assert scores.is_cuda

with torch.no_grad():
    wanted = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)(tokens).logits[0, -NEW_TOKENS - 1 : -1]
print(tokenizer.decode(tokens[0]))
torch.testing.assert_close(scores.cpu(), wanted, rtol=0, atol=TOLERANCE)
assert torch.equal(tokens[0, -NEW_TOKENS:], wanted.argmax(1))
print("PASS")
