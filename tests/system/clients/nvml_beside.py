"""NVML in a process that uses the driver: both must see the same GPU and the same driver version."""

import ctypes
import uuid

BYTES = 64 << 20


def call(function, *arguments):
    result = function(*arguments)
    assert result == 0, f"{function.__name__} gives {result}"


cuda, nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
context, address, identity = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.create_string_buffer(16)
call(cuda.cuInit, 0)
call(cuda.cuDeviceGetUuid_v2, identity, 0)
call(cuda.cuDevicePrimaryCtxRetain, ctypes.byref(context), 0)
call(cuda.cuCtxSetCurrent, context)

device, memory, version = ctypes.c_void_p(), (ctypes.c_uint64 * 3)(), ctypes.c_int()
call(nvml.nvmlInit_v2)
call(nvml.nvmlDeviceGetHandleByUUID, f"GPU-{uuid.UUID(bytes=identity.raw)}".encode(), ctypes.byref(device))
call(nvml.nvmlSystemGetCudaDriverVersion_v2, ctypes.byref(version))
own_version = ctypes.c_int()
call(cuda.cuDriverGetVersion, ctypes.byref(own_version))
assert version.value == own_version.value, f"NVML gives {version.value}, and the driver {own_version.value}"
call(cuda.cuMemAlloc_v2, ctypes.byref(address), ctypes.c_size_t(BYTES))
call(nvml.nvmlDeviceGetMemoryInfo, device, memory)
total, _, used = memory
assert BYTES <= used <= total
call(nvml.nvmlShutdown)

call(cuda.cuMemsetD8_v2, address, 7, ctypes.c_size_t(BYTES))
call(cuda.cuCtxSynchronize)
print("PASS")
