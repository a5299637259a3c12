"""JAX: cuDNN, cuSOLVER and cuFFT, loops and branches in command buffers, and host callbacks, against JAX on the CPU."""

import cases
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_default_matmul_precision", "highest")
SQUARE = np.random.default_rng(0).normal(size=(16, 16)).astype(np.float32)
IN_GRAPHS = {
    "xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,CUDNN,CONDITIONAL,WHILE",
    "xla_gpu_graph_min_graph_size": 1,
}


def agree(function, options=None):
    compiled = jax.jit(function, compiler_options=options)
    for scale in 1, 2, 3:  # new buffers make XLA update its graphs
        result = compiled(jax.device_put(scale * SQUARE, jax.devices("cuda")[0]))
        wanted = jax.jit(function)(jax.device_put(scale * SQUARE, jax.devices("cpu")[0]))
        assert result.device.platform == "gpu"
        np.testing.assert_allclose(result, wanted, rtol=1e-3, atol=1e-3)


def convolution():
    agree(lambda x: jax.lax.conv(x.reshape(1, 4, 8, 8), x.reshape(16, 4, 2, 2), (1, 1), "SAME"))


def solvers():
    agree(lambda x: jnp.linalg.solve(x @ x.T + 16 * jnp.eye(16), x) + jnp.linalg.eigvalsh(x + x.T))


def transform():
    agree(jnp.fft.rfft2)


def random_and_sort():
    agree(lambda x: jnp.sort(x + jax.random.uniform(jax.random.key(0), x.shape)).cumsum(0))


def command_buffers():
    def iterate(x):
        x = jax.lax.while_loop(lambda y: jnp.abs(y).max() > 0.5, lambda y: jnp.sin(y) / 2, x @ x)
        return jax.lax.cond(x.sum() > 0, jnp.exp, jnp.cos, x)

    agree(iterate, IN_GRAPHS)


def callback():
    agree(lambda x: jax.pure_callback(np.cos, jax.ShapeDtypeStruct(x.shape, x.dtype), x + 1) * 2)


cases.run(convolution, solvers, transform, random_and_sort, command_buffers, callback)
