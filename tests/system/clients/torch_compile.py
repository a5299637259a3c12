"""PyTorch: torch.compile, forwards and backwards, against eager execution on the CPU."""

import torch
from torch._dynamo.utils import counters


def loss(x, weights):
    hidden = torch.nn.functional.gelu(x @ weights)
    return (torch.softmax(hidden, 1) * x.sin()).square().sum()


def evaluate(function, device):
    torch.manual_seed(0)
    x, weights = torch.randn(64, 64).to(device), torch.randn(64, 64).to(device).requires_grad_()
    value = function(x, weights)
    value.backward()
    return value.detach().cpu(), weights.grad.cpu()


compiled = evaluate(torch.compile(loss, fullgraph=True), "cuda")
assert counters["stats"]["unique_graphs"] == 1
torch.testing.assert_close(compiled, evaluate(loss, "cpu"), rtol=1e-3, atol=1e-4)
print("RESULT", compiled[0].item())
print("PASS")
