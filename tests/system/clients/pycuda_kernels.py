"""PyCUDA: kernels from source with the older launch calls, arrays, and a texture reference, against NumPy."""

import cases
import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import driver, gpuarray
from pycuda.compiler import SourceModule

HOST = np.random.default_rng(0).integers(-9, 9, (16, 24)).astype(np.float32)
SOURCE = "__global__ void scale(float *x, float factor) { x[blockIdx.x * blockDim.x + threadIdx.x] *= factor; }"
# CUDA 12 took texture references out of C++, but not out of PTX.
SAMPLING = b"""
.version 8.0
.target sm_90
.address_size 64
.global .texref image;
.entry sample(.param .u64 to) {
    .reg .u32 %x, %y, %i; .reg .u64 %p; .reg .f32 %t<4>;
    mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %i, %ntid.x;
    tex.2d.v4.f32.s32 {%t0, %t1, %t2, %t3}, [image, {%x, %y}];
    mad.lo.u32 %i, %y, %i, %x;
    ld.param.u64 %p, [to]; mad.wide.u32 %p, %i, 4, %p;
    st.f32 [%p], %t0;
}"""


def source_module():
    scale, x = SourceModule(SOURCE).get_function("scale"), HOST.copy()
    rows, columns = HOST.shape
    scale(driver.InOut(x), np.float32(2), block=(columns, 1, 1), grid=(rows, 1))
    on_gpu = gpuarray.to_gpu(x)
    scale.prepare("Pf").prepared_call((rows, 1), (columns, 1, 1), on_gpu.gpudata, 3)
    np.testing.assert_array_equal(on_gpu.get(), 6 * HOST)


def arrays():
    x = gpuarray.to_gpu(HOST)
    np.testing.assert_array_equal((2 * x + x * x).get(), 2 * HOST + HOST * HOST)
    assert gpuarray.sum(x).get() == HOST.sum()


def texture_reference():
    module, texels = driver.module_from_buffer(SAMPLING), np.empty_like(HOST)
    image = module.get_texref("image")
    driver.matrix_to_texref(HOST, image, order="C")
    module.get_function("sample")(driver.Out(texels), block=(*HOST.shape[::-1], 1), texrefs=[image])
    np.testing.assert_array_equal(texels, HOST)


cases.run(source_module, arrays, texture_reference)
