"""PyTorch: a training step captured as a CUDA graph and replayed, against the same steps run one by one."""

import torch

WARM_UP, STEPS = 2, 5


def train(use_graph):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1)).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    batches = torch.randn(STEPS, 16, 32).pin_memory()
    batch = batches[0].cuda()

    def step():
        optimiser.zero_grad()
        loss = (model(batch) - batch[:, :1]).square().mean()
        loss.backward()
        optimiser.step()
        return loss.detach()

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(WARM_UP):
            step()
    torch.cuda.current_stream().wait_stream(side)

    graph = torch.cuda.CUDAGraph()
    if use_graph:
        with torch.cuda.graph(graph):
            loss = step()
    losses = []
    for data in batches:
        batch.copy_(data, non_blocking=True)
        if use_graph:
            graph.replay()
        else:
            loss = step()
        losses.append(loss.item())
    return losses


losses = train(use_graph=True)
torch.testing.assert_close(losses, train(use_graph=False), rtol=1e-5, atol=0)
assert len(set(losses)) == STEPS

graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    noise = torch.rand(256, device="cuda")
graph.replay()
first = noise.clone()
graph.replay()
assert not torch.equal(noise, first)
print("RESULT", *losses)
print("PASS")
