"""cuda.core: every property of the device, and a kernel from a cubin, from PTX and from link-time optimisation."""

import cases
import numpy as np
from cuda import core

COUNT = 64
SOURCE = 'extern "C" __global__ void count(int *x, int step) { x[threadIdx.x] = threadIdx.x * step; }'
device = core.Device()
device.set_current()


def check(code):
    stream, host = device.create_stream(), core.LegacyPinnedMemoryResource().allocate(COUNT * 4)
    buffer = device.allocate(COUNT * 4, stream=stream)
    core.launch(stream, core.LaunchConfig(grid=1, block=COUNT), code.get_kernel("count"), buffer, np.int32(3))
    buffer.copy_to(host, stream=stream)
    stream.sync()
    assert np.from_dlpack(host).view(np.int32).tolist() == list(range(0, 3 * COUNT, 3))


def compile_to(kind, **options):
    return core.Program(SOURCE, "c++", core.ProgramOptions(arch=f"sm_{device.arch}", **options)).compile(kind)


def properties():
    values = {name: getattr(device.properties, name) for name in dir(device.properties) if not name.startswith("_")}
    compared = "multiprocessor_count", "max_shared_memory_per_block_optin", "l2_cache_size"
    print("RESULT", *(values[name] for name in compared))


def cubin():
    check(compile_to("cubin"))


def ptx():
    check(compile_to("ptx"))


def link_time_optimisation():
    options = core.LinkerOptions(arch=f"sm_{device.arch}", link_time_optimization=True)
    check(core.Linker(compile_to("ltoir", link_time_optimization=True), options=options).link("cubin"))


cases.run(properties, cubin, ptx, link_time_optimisation)
