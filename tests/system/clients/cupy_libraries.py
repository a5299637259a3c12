"""CuPy: cuSOLVER, cuFFT, cuSPARSE, cuRAND and CUB, its other allocators, graphs, and linked code, against NumPy."""

import cases
import cupy as cp
import cupyx.scipy.sparse
import numpy as np

HOST = np.random.default_rng(0).normal(size=(16, 16))
GRID_SYNC = """
#include <cooperative_groups.h>
extern "C" __global__ void swap(int *x) {
    int other = x[1 - blockIdx.x];
    cooperative_groups::this_grid().sync();
    x[blockIdx.x] = other;
}"""


def agree(function):
    cp.testing.assert_allclose(function(cp, cp.asarray(HOST)), function(np, HOST), atol=1e-9)


def solvers():
    agree(lambda xp, x: xp.linalg.solve(x, x[0]))
    agree(lambda xp, x: xp.linalg.svd(x, compute_uv=False))
    agree(lambda xp, x: xp.linalg.eigvalsh(x + x.T))
    agree(lambda xp, x: xp.linalg.cholesky(x @ x.T + xp.eye(len(x))))
    agree(lambda xp, x: abs(xp.linalg.qr(x, mode="r")))


def transform():
    agree(lambda xp, x: xp.fft.fft2(x))


def sparse():
    x = cp.asarray(HOST)
    cp.testing.assert_allclose(cupyx.scipy.sparse.csr_matrix(x * (x > 1)) @ x[0], (HOST * (HOST > 1)) @ HOST[0])


def random_and_sort():
    agree(lambda xp, x: xp.sort(x.ravel()).cumsum())
    assert abs(cp.random.RandomState(0, cp.cuda.curand.CURAND_RNG_PSEUDO_PHILOX4_32_10).rand(4096).mean() - 0.5) < 0.03


def stream_ordered_pool():
    with cp.cuda.using_allocator(cp.cuda.MemoryAsyncPool().malloc), cp.cuda.Stream():
        agree(lambda xp, x: x + x)


def graph():
    with cp.cuda.Stream(non_blocking=True) as stream:
        x = cp.ones(64)
        stream.begin_capture()
        x += x
        captured = stream.end_capture()
        for _ in range(3):
            captured.launch()
        assert x.sum() == 8 * 64


def linked_code():
    x = cp.asarray([3, 5], dtype=cp.int32)
    cp.RawKernel(GRID_SYNC, "swap", enable_cooperative_groups=True)((2,), (1,), (x,))
    assert x.tolist() == [5, 3]


cases.run(solvers, transform, sparse, random_and_sort, stream_ordered_pool, graph, linked_code)
