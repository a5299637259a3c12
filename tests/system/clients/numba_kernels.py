"""Numba: kernels with shared memory, atomics and a grid barrier, on streams and pinned memory."""

import cases
import numpy as np
from numba import cuda, int32

THREADS, BLOCKS = 64, 4
np.row_stack = np.vstack  # numba-cuda 0.30 needs this old name, which newer NumPy lacks


@cuda.jit
def add_reversed(x, total):
    tile = cuda.shared.array(THREADS, int32)
    tile[cuda.threadIdx.x] = x[cuda.grid(1)]
    cuda.syncthreads()
    x[cuda.grid(1)] = tile[THREADS - 1 - cuda.threadIdx.x]
    cuda.atomic.add(total, 0, tile[cuda.threadIdx.x])


@cuda.jit
def rotate(x):
    following = x[(cuda.grid(1) + 1) % x.size]
    cuda.cg.this_grid().sync()
    x[cuda.grid(1)] = following


def shared_memory():
    host, stream = np.arange(THREADS * BLOCKS, dtype=np.int32), cuda.stream()
    total = cuda.mapped_array(1, np.int32)
    total[0] = 0
    with cuda.pinned(host):
        x = cuda.to_device(host, stream)
        add_reversed[BLOCKS, THREADS, stream](x, total)
        stream.synchronize()
    assert total[0] == host.sum() and np.array_equal(x.copy_to_host(), host.reshape(BLOCKS, -1)[:, ::-1].ravel())


def grid_barrier():
    x = cuda.to_device(np.arange(THREADS * BLOCKS))
    rotate[BLOCKS, THREADS](x)
    assert np.array_equal(x.copy_to_host(), np.roll(np.arange(THREADS * BLOCKS), -1))


cases.run(shared_memory, grid_barrier)
