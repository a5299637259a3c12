"""JAX: a jitted function with a matrix product and a loop, and its gradient, against JAX on the CPU."""

import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
@jax.value_and_grad
def loss(weights, x):
    def layer(hidden, _):
        return jnp.tanh(jnp.matmul(hidden, weights, precision="highest")), None

    hidden, _ = jax.lax.scan(layer, x, length=3)
    return jnp.mean(jax.nn.logsumexp(hidden, axis=1) ** 2)


arguments = list(np.random.default_rng(0).normal(0, 0.2, (2, 64, 64)).astype(np.float32))
value, gradient = loss(*jax.device_put(arguments, jax.devices("cuda")[0]))
wanted_value, wanted_gradient = loss(*jax.device_put(arguments, jax.devices("cpu")[0]))
assert gradient.device.platform == "gpu"
np.testing.assert_allclose(value, wanted_value, rtol=1e-5)
np.testing.assert_allclose(gradient, wanted_gradient, rtol=1e-3, atol=1e-5)
print("RESULT", float(value))
print("PASS")
