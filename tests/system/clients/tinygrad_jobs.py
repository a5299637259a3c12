"""tinygrad's own driver, which is known to work on real cards, as a check of the software GPU."""

import sys

from tinygrad import Device, Tensor, TinyJit, dtypes


def close(name, job, tolerance=1e-4):
    got, wanted = (job(device).flatten().tolist() for device in ("NV", "PYTHON"))
    worst = max(abs(a - b) / (1 + abs(b)) for a, b in zip(got, wanted, strict=True))
    print(f"{name}: off by {worst:.1e}")
    if not worst <= tolerance:
        sys.exit(f"FAIL {name}")


def numbers(device, *shape):
    count = 1
    for side in shape:
        count *= side
    return Tensor([(i * 37 % 101 - 50) / 32 for i in range(count)], device=device).reshape(*shape)


def half_product(device):
    left = numbers(device, 32, 32).cast(dtypes.half).realize()
    return left.matmul(left.T.contiguous().realize(), dtype=dtypes.float)


def replayed(device):
    """From its third call on, TinyJit sends a chain of QMDs that start one another."""
    step = TinyJit(lambda x: ((x * 2).contiguous().sin().contiguous().cumsum() / 8).realize())
    x = numbers(device, 64).contiguous().realize()
    for _ in range(5):
        x = step(x).clone().realize()
    return x


def gradient(device):
    weights = numbers(device, 4, 1, 3, 3).contiguous().realize()
    scores = numbers(device, 2, 1, 8, 8).conv2d(weights).relu().max_pool2d().flatten(1)
    return scores.log_softmax().mean().gradient(weights)[0]


def main():
    close("sum of vectors", lambda device: numbers(device, 1000) + numbers(device, 1000).flip(0), 0)
    close("reduction", lambda device: numbers(device, 4, 512).sum(1), 0)
    close("product", lambda device: numbers(device, 24, 32) @ numbers(device, 32, 16), 0)
    close("product of halves", half_product, 1e-2)
    close("softmax", lambda device: numbers(device, 8, 64).softmax())
    close("gradient of a convolution", gradient)
    close("replayed kernels", replayed, 1e-3)
    print(f"PASS on {Device['NV'].arch}")


if __name__ == "__main__":
    main()
