"""PyTorch: greedy generation from a small transformer with random weights, against the CPU."""

import torch
from torch import nn

VOCABULARY, WIDTH, PROMPT, NEW_TOKENS = 512, 64, [1, 7, 42], 16


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Embedding(len(PROMPT) + NEW_TOKENS, WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True)
            for _ in range(2)
        )
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens):
        length = tokens.shape[1]
        mask = nn.Transformer.generate_square_subsequent_mask(length, tokens.device)
        hidden = self.tokens(tokens) + self.positions.weight[:length]
        for layer in self.layers:
            hidden = layer(hidden, mask, is_causal=True)
        return self.head(hidden[:, -1])


@torch.inference_mode()
def generate(device):
    torch.manual_seed(0)
    model = Model().eval().to(device)
    tokens = torch.tensor([PROMPT], device=device)
    for _ in range(NEW_TOKENS):
        tokens = torch.cat([tokens, model(tokens).argmax(1, keepdim=True)], 1)
    return tokens[0].tolist()


tokens = generate("cuda")
assert tokens == generate("cpu") and len(set(tokens)) > NEW_TOKENS // 2
print("RESULT", *tokens)
print("PASS")
