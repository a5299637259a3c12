"""CuPy: elementwise, reduction, RawKernel and matmul."""

import cupy as cp
import numpy as np

h = (np.arange(128 * 128) % 13 - 6).astype(np.float32).reshape(128, 128)
x = cp.asarray(h)
assert np.array_equal((2 * x + 1).get(), 2 * h + 1)
assert float(x.sum()) == h.sum()
assert np.array_equal(x.max(axis=0).get(), h.max(axis=0))

negate = cp.RawKernel(
    """extern "C" __global__ void negate(const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = -x[i];
}""",
    "negate",
)
y = cp.empty_like(x)
negate((128,), (128,), (x, y))
assert np.array_equal(y.get(), -h)
assert np.array_equal((x @ y).get(), h @ -h)
print("PASS")
