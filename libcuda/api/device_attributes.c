/* What a device is and can do. A capability is 1 only if it works on this stack. */
#include "libcuda/api/arguments.h"
#include "libcuda/lifecycle/compute_mode.h"
#include "libcuda/nested/mailbox.h"
#include "libcuda/texture/texture.h"
#include "loader/variables.h"

#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]

enum { COPY_ENGINES = KMD_ENGINE_COUNT - 1, PCI_ID_BITS = 16 };

/* Those that are not listed here or below are 0. */
static const int fixed_attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = BANK_BYTES,
    ATTRIBUTE(MAX_PITCH) = INT32_MAX,
    ATTRIBUTE(ASYNC_ENGINE_COUNT) = COPY_ENGINES,
    ATTRIBUTE(MEM_SYNC_DOMAIN_COUNT) = 1,
    ATTRIBUTE(NUMA_ID) = -1,
    ATTRIBUTE(HOST_NUMA_ID) = -1,
    ATTRIBUTE(LOCALITY_DOMAIN_COUNT) = 1,
    ATTRIBUTE(TENSOR_MAP_LARGE_TENSOR_MIN_SIZE) = INT32_MAX, /* there is one class of tensor map */

    ATTRIBUTE(GPU_OVERLAP) = true,
    ATTRIBUTE(CAN_MAP_HOST_MEMORY) = true,
    ATTRIBUTE(CONCURRENT_KERNELS) = true,
    ATTRIBUTE(UNIFIED_ADDRESSING) = true,
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) = true,
    ATTRIBUTE(GLOBAL_L1_CACHE_SUPPORTED) = true,
    ATTRIBUTE(LOCAL_L1_CACHE_SUPPORTED) = true,
    ATTRIBUTE(MANAGED_MEMORY) = true, /* but not concurrent access: atomics of the CPU and the GPU would lose updates */
    ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = true,
    ATTRIBUTE(COOPERATIVE_LAUNCH) = true,
    ATTRIBUTE(HOST_REGISTER_SUPPORTED) = true,
    ATTRIBUTE(READ_ONLY_HOST_REGISTER_SUPPORTED) = true,
    ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = true,
    ATTRIBUTE(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) = true,
    ATTRIBUTE(IPC_EVENT_SUPPORTED) = true,
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED) = true,
    ATTRIBUTE(MEMPOOL_SUPPORTED_HANDLE_TYPES) = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
    ATTRIBUTE(HOST_MEMORY_POOLS_SUPPORTED) = true,
    ATTRIBUTE(HOST_NUMA_MEMORY_POOLS_SUPPORTED) = true,
    ATTRIBUTE(HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = true,
    ATTRIBUTE(HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = true,
    ATTRIBUTE(CAN_USE_64_BIT_STREAM_MEM_OPS) = true,
    ATTRIBUTE(CAN_USE_STREAM_WAIT_VALUE_NOR) = true,
    ATTRIBUTE(ATOMIC_REDUCTION_SUPPORTED) = true,

    ATTRIBUTE(TEXTURE_ALIGNMENT) = 512,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_WIDTH) = 131072,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_WIDTH) = 131072,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_HEIGHT) = 65536,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_WIDTH) = 16384,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_HEIGHT) = 16384,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_DEPTH) = 16384,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_LAYERED_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_LAYERED_HEIGHT) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_LAYERED_LAYERS) = 2048,
    ATTRIBUTE(SURFACE_ALIGNMENT) = 512,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_LAYERED_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_LAYERED_LAYERS) = 2048,
    ATTRIBUTE(CAN_TEX2D_GATHER) = 1,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_GATHER_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_GATHER_HEIGHT) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE) = 8192,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE) = 8192,
    ATTRIBUTE(MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE) = 32768,
    ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT) = 32,
    ATTRIBUTE(MAXIMUM_TEXTURECUBEMAP_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS) = 2046,
    ATTRIBUTE(MAXIMUM_SURFACE1D_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_SURFACE2D_WIDTH) = 131072,
    ATTRIBUTE(MAXIMUM_SURFACE2D_HEIGHT) = 65536,
    ATTRIBUTE(MAXIMUM_SURFACE3D_WIDTH) = 16384,
    ATTRIBUTE(MAXIMUM_SURFACE3D_HEIGHT) = 16384,
    ATTRIBUTE(MAXIMUM_SURFACE3D_DEPTH) = 16384,
    ATTRIBUTE(MAXIMUM_SURFACE1D_LAYERED_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_SURFACE1D_LAYERED_LAYERS) = 2048,
    ATTRIBUTE(MAXIMUM_SURFACE2D_LAYERED_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_SURFACE2D_LAYERED_HEIGHT) = 32768,
    ATTRIBUTE(MAXIMUM_SURFACE2D_LAYERED_LAYERS) = 2048,
    ATTRIBUTE(MAXIMUM_SURFACECUBEMAP_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS) = 2046,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_LINEAR_WIDTH) = 268435456,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_LINEAR_WIDTH) = 131072,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) = 65000,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_LINEAR_PITCH) = 2097120,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT) = 32768,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH) = 32768,
};

static const unsigned short first_versions[CU_DEVICE_ATTRIBUTE_MAX] = {
    ATTRIBUTE(ATOMIC_REDUCTION_SUPPORTED) = CUDA_13_1,
    ATTRIBUTE(D3D12_CIG_STREAMS_SUPPORTED) = CUDA_13_3,
    ATTRIBUTE(DMA_BUF_MMAP_SUPPORTED) = CUDA_13_3,
    ATTRIBUTE(LOGICAL_ENDPOINT_UNICAST_SUPPORTED) = CUDA_13_3,
    ATTRIBUTE(LOGICAL_ENDPOINT_MULTICAST_SUPPORTED) = CUDA_13_3,
    ATTRIBUTE(LOGICAL_ENDPOINT_COUNTED_OPS_SUPPORTED) = CUDA_13_3,
    ATTRIBUTE(LOGICAL_ENDPOINT_UNICAST_ACCESS_ON_OWNER_DEVICE_SUPPORTED) = CUDA_13_3,
    ATTRIBUTE(LOCALITY_DOMAIN_COUNT) = CUDA_13_4,
    ATTRIBUTE(MAX_OVERSIZED_SHARED_MEMORY_PER_BLOCK) = CUDA_13_4,
    ATTRIBUTE(LOCALITY_DOMAIN_MULTIPROCESSOR_COUNT) = CUDA_13_4,
    ATTRIBUTE(LOGICAL_ENDPOINT_SUPPORTED_HANDLE_TYPES) = CUDA_13_4,
    ATTRIBUTE(GPU_DIRECT_RDMA_WITH_LOCALIZED_MEMORY_SUPPORTED) = CUDA_13_4,
    ATTRIBUTE(VULKAN_CIG_STREAMS_SUPPORTED) = CUDA_13_5,
    ATTRIBUTE(TENSOR_MAP_LARGE_TENSOR_MIN_SIZE) = CUDA_13_5,
};

static bool attribute_of_gpu(const struct kmd_gpu *gpu, CUdevice_attribute attribute, int *value)
{
    const struct target_limits *limits = &gpu->target->limits;
#define CASE(name, answer) \
    case CU_DEVICE_ATTRIBUTE_##name: *value = (answer); return true
    switch (attribute) {
        CASE(MAX_THREADS_PER_BLOCK, limits->max_block_threads);
        CASE(MAX_BLOCK_DIM_X, limits->max_block[0]);
        CASE(MAX_BLOCK_DIM_Y, limits->max_block[1]);
        CASE(MAX_BLOCK_DIM_Z, limits->max_block[2]);
        CASE(MAX_GRID_DIM_X, limits->max_grid[0]);
        CASE(MAX_GRID_DIM_Y, limits->max_grid[1]);
        CASE(MAX_GRID_DIM_Z, limits->max_grid[2]);
        CASE(WARP_SIZE, TARGET_WARP_THREADS);
        CASE(MAX_SHARED_MEMORY_PER_BLOCK, limits->default_shared_bytes);
        CASE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, limits->max_shared_bytes);
        CASE(RESERVED_SHARED_MEMORY_PER_BLOCK, limits->reserved_shared_bytes);
        CASE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, limits->max_shared_bytes + limits->reserved_shared_bytes);
        CASE(MAX_REGISTERS_PER_BLOCK, limits->registers_per_sm);
        CASE(MAX_REGISTERS_PER_MULTIPROCESSOR, limits->registers_per_sm);
        CASE(MAX_THREADS_PER_MULTIPROCESSOR, limits->threads_per_sm);
        CASE(MAX_BLOCKS_PER_MULTIPROCESSOR, limits->blocks_per_sm);
        CASE(COMPUTE_CAPABILITY_MAJOR, gpu->target->major);
        CASE(COMPUTE_CAPABILITY_MINOR, gpu->target->minor);
        CASE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, limits->floats_per_double);
        CASE(CLUSTER_LAUNCH, target_has(gpu->target, TARGET_HAS_CLUSTERS));
        CASE(TENSOR_MAP_ACCESS_SUPPORTED, target_has(gpu->target, TARGET_HAS_TENSOR_MAPS));
        CASE(GENERIC_COMPRESSION_SUPPORTED, gpu->compresses);
        CASE(CLOCK_RATE, gpu->peak_clock_khz);
        CASE(MULTIPROCESSOR_COUNT, gpu->sm_count);
        CASE(LOCALITY_DOMAIN_MULTIPROCESSOR_COUNT, gpu->sm_count);
        CASE(PCI_DOMAIN_ID, gpu->pci.domain);
        CASE(PCI_BUS_ID, gpu->pci.bus);
        CASE(PCI_DEVICE_ID, gpu->pci.slot);
        CASE(GPU_PCI_DEVICE_ID, (uint32_t)gpu->pci.device_id << PCI_ID_BITS | gpu->pci.vendor_id);
    default: return false;
    }
}

static bool attribute_of_details(const struct kmd_gpu_details *details, CUdevice_attribute attribute, int *value)
{
    switch (attribute) {
        CASE(MEMORY_CLOCK_RATE, details->memory_clock_khz);
        CASE(GLOBAL_MEMORY_BUS_WIDTH, details->memory_bus_bits);
        CASE(L2_CACHE_SIZE, details->l2_bytes);
        CASE(ECC_ENABLED, details->ecc_enabled);
        CASE(GPU_PCI_SUBSYSTEM_ID, details->pci_subsystem_id);
    default: return false;
    }
#undef CASE
}

static CUresult read_details(struct device *device)
{
    lock_take(&device->lock);
    enum kmd_status status = device->has_details ? KMD_OK : kmd_gpu_details(device->gpu, &device->details);
    device->has_details = status == KMD_OK;
    lock_give(&device->lock);
    return result_of_kmd(status);
}

__attribute__((constructor)) static void answer_kernels(void)
{
    ask_device = api_cuDeviceGetAttribute;
}

CUresult api_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    if (!value || attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX || !driver_offers(first_versions[attribute]))
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
        return compute_mode_of(device, value);
    if (attribute_of_details(&(struct kmd_gpu_details){0}, attribute, value)) {
        TRY(read_details(device));
        attribute_of_details(&device->details, attribute, value);
    } else if (!attribute_of_gpu(device->gpu, attribute, value)) {
        *value = fixed_attributes[attribute];
    }
    return CUDA_SUCCESS;
}
