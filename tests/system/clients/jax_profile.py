"""JAX: its profiler shows the kernels and copies of a jitted function on the GPU."""

import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

RUNS = 3


@jax.jit
def energy(x):
    return jnp.sum(jnp.tanh(x) ** 2, axis=1)


assert jax.default_backend() == "gpu", jax.devices()
values = np.linspace(-1, 1, 64 * 64, dtype=np.float32).reshape(64, 64)
energy(values).block_until_ready()
with tempfile.TemporaryDirectory() as folder:
    with jax.profiler.trace(folder):
        results = [np.asarray(energy(values)) for _ in range(RUNS)]
    profile = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
np.testing.assert_allclose(results[-1], np.sum(np.tanh(values) ** 2, axis=1), rtol=1e-4)

lines = [line for plane in profile.planes if plane.name == "/device:GPU:0" for line in plane.lines]
events = [event for line in lines if line.name.startswith("Stream") for event in line.events]
kernels = [event for event in events if "kernel_details" in dict(event.stats)]
names = [event.name for event in events]
assert len(kernels) >= RUNS and len(kernels) % RUNS == 0, names
assert all(event.duration_ns > 0 and "energy" in dict(event.stats)["hlo_module"] for event in kernels)
assert names.count("MemcpyH2D") == RUNS and names.count("MemcpyD2H") == RUNS, names
print("PASS")
