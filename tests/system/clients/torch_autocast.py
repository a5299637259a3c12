"""PyTorch: a convolution and attention trained under autocast on a side stream, against single precision on the CPU."""

import cases
import torch
from torch import nn

STEPS, BATCH, CHANNELS, CLASSES = 3, 4, 32, 10
TOLERANCE = 0.03  # of the whole change of the weights


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, CHANNELS, 3, padding=1, bias=False),
            nn.BatchNorm2d(CHANNELS),
            nn.GELU(),
            nn.Conv2d(CHANNELS, CHANNELS, 3, stride=2),
        )
        self.attention = nn.TransformerEncoderLayer(CHANNELS, 2, 64, dropout=0, activation="gelu", batch_first=True)
        self.head = nn.Linear(CHANNELS, CLASSES)

    def forward(self, images):
        return self.head(self.attention(self.features(images).flatten(2).mT).mean(1))


def weights(model):
    return nn.utils.parameters_to_vector(model.parameters()).detach().cpu()


def train(device, dtype):
    """The losses, and how far the weights have moved."""
    torch.manual_seed(0)
    model, images, labels = Classifier(), torch.randn(BATCH, 3, 12, 12), torch.randint(CLASSES, (BATCH,))
    before, losses = weights(model), []
    model, images, labels = model.to(device), images.to(device), labels.to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    scaler = torch.amp.GradScaler(device, init_scale=256, enabled=dtype == torch.float16)
    for _ in range(STEPS):
        optimizer.zero_grad()
        with torch.autocast(device, dtype, enabled=dtype is not None):
            scores = model(images)
            loss = nn.functional.cross_entropy(scores, labels)
        assert scores.device.type == device and scores.dtype == (dtype or torch.float32)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    return torch.tensor(losses), weights(model) - before


def agree(dtype):
    wanted_losses, wanted_change = train("cpu", None)
    with torch.cuda.stream(torch.cuda.Stream()):
        losses, change = train("cuda", dtype)
    torch.testing.assert_close(losses, wanted_losses, rtol=0.02, atol=0)
    assert (change - wanted_change).norm() < TOLERANCE * wanted_change.norm()


def float16():
    agree(torch.float16)


def bfloat16():
    agree(torch.bfloat16)


cases.run(float16, bfloat16)
