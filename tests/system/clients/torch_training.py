"""PyTorch: a training loop with cuDNN convolution, batch norm, attention and AdamW, against the CPU."""

import torch
from torch import nn
from torch.nn import functional

STEPS, WIDTH, HEADS, CLASSES = 6, 32, 2, 10


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH), nn.ReLU(), nn.AvgPool2d(2))
        self.projection = nn.Linear(WIDTH, 3 * WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, images):
        tokens = self.stem(images).flatten(2).transpose(1, 2)
        query, key, value = self.projection(tokens).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        return self.head(self.norm(tokens + attended).mean(1))


def train(device, half=False):
    torch.manual_seed(0)
    model = Model().to(device)
    images, labels = torch.randn(8, 3, 16, 16).to(device), torch.randint(CLASSES, (8,)).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-3)
    losses = []
    for _ in range(STEPS):
        with torch.autocast(device, torch.bfloat16, enabled=half):
            loss = functional.cross_entropy(model(images), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


assert torch.backends.cudnn.is_acceptable(torch.empty(1, device="cuda"))
torch.backends.cudnn.allow_tf32 = False
losses, wanted = train("cuda"), train("cpu")
assert losses[-1] < losses[0]
torch.testing.assert_close(losses, wanted, rtol=1e-3, atol=0)
torch.testing.assert_close(train("cuda", half=True), wanted, rtol=3e-2, atol=0)  # tensor cores and flash attention
print("RESULT", *losses)
print("PASS")
