"""cuda-bindings: compile with NVRTC, then load and launch both the cubin and the PTX."""

import numpy as np
from cuda.bindings import driver as cu
from cuda.bindings import nvrtc

SOURCE = b"""extern "C" __global__ void affine(int *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = 3 * x[i] + 1;
}"""


def ok(result):
    assert int(result[0]) == 0, result[0]
    return result[1] if len(result) > 1 else None


ok(cu.cuInit(0))
dev = ok(cu.cuDeviceGet(0))
ok(cu.cuCtxSetCurrent(ok(cu.cuDevicePrimaryCtxRetain(dev))))
major = ok(cu.cuDeviceGetAttribute(cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, dev))
minor = ok(cu.cuDeviceGetAttribute(cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, dev))
prog = ok(nvrtc.nvrtcCreateProgram(SOURCE, b"affine.cu", 0, [], []))
ok(nvrtc.nvrtcCompileProgram(prog, 1, [b"-arch=sm_%d%d" % (major, minor)]))
stream = ok(cu.cuStreamCreate(0))

for size, get in (nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN), (nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX):
    image = b" " * ok(size(prog))
    ok(get(prog, image))
    module = ok(cu.cuModuleLoadData(np.frombuffer(image, np.uint8).ctypes.data))
    kernel = ok(cu.cuModuleGetFunction(module, b"affine"))
    x = np.arange(1000, dtype=np.int32)
    d = ok(cu.cuMemAlloc(x.nbytes))
    values = [np.array([int(d)], np.uint64), np.array([x.size], np.int32)]
    params = np.array([v.ctypes.data for v in values], np.uint64)
    ok(cu.cuMemcpyHtoDAsync(d, x.ctypes.data, x.nbytes, stream))
    ok(cu.cuLaunchKernel(kernel, 4, 1, 1, 256, 1, 1, 0, stream, params.ctypes.data, 0))
    ok(cu.cuMemcpyDtoHAsync(x.ctypes.data, d, x.nbytes, stream))
    ok(cu.cuStreamSynchronize(stream))
    assert (x == 3 * np.arange(1000) + 1).all()
    ok(cu.cuMemFree(d))
    ok(cu.cuModuleUnload(module))

ok(cu.cuStreamDestroy(stream))
ok(cu.cuDevicePrimaryCtxRelease(dev))
print("PASS")
