/* Video memory, pinned host memory, and their mappings. */
#include "kmd-interface/plain/plain.h"
#include "kmd-interface/rm.h"
#include "util/log.h"

#include <immintrin.h>
#include <string.h>

static enum kmd_status allocate(struct kmd_gpu *gpu, uint64_t bytes, bool compresses, struct kmd_memory *memory)
{
    if (bytes > gpu->memory_bytes)
        return KMD_OUT_OF_MEMORY;
    bytes = align_up(bytes, KMD_VIDEO_PAGE_BYTES);
    struct rm_memory_parameters parameters = {
        .owner = gpu->driver->client,
        .flags = RM_MEMORY_IGNORE_BANK_PLACEMENT | RM_MEMORY_FORCE_ALIGNMENT | RM_MEMORY_HANDLE_PROVIDED |
                 RM_MEMORY_MAP_NOT_REQUIRED | RM_MEMORY_PERSISTENT,
        .attributes = BITS_PUT(RM_ATTRIBUTE_PHYSICALITY, RM_PHYSICAL_ALLOW_NONCONTIGUOUS),
        .bytes = bytes,
        .alignment = KMD_VIDEO_PAGE_BYTES,
    };
    if (compresses) { /* as NVIDIA's driver asks */
        parameters.attributes |=
            BITS_PUT(RM_ATTRIBUTE_COMPRESSION, RM_COMPRESSION_ANY) | BITS_PUT(RM_ATTRIBUTE_HAS_COVERAGE, 1);
        parameters.compression_coverage =
            BITS_PUT(RM_COVERAGE_MOST, RM_COVERAGE_WHOLE) | BITS_PUT(RM_COVERAGE_LEAST, RM_COVERAGE_WHOLE);
    }
    rm_handle handle;
    KMD_TRY(rm_alloc(gpu->driver, gpu->device, RM_CLASS_VIDEO_MEMORY, &parameters, &handle));
    *memory = (struct kmd_memory){.gpu = gpu, .handle = handle, .bytes = bytes};
    memory->is_compressible = BITS_GET(RM_ATTRIBUTE_COMPRESSION, parameters.attributes) != RM_COMPRESSION_NONE;
    return KMD_OK;
}

enum kmd_status kmd_memory_allocate(struct kmd_gpu *gpu, uint64_t bytes, struct kmd_memory *memory)
{
    return allocate(gpu, bytes, false, memory);
}

enum kmd_status kmd_memory_allocate_compressible(struct kmd_gpu *gpu, uint64_t bytes, struct kmd_memory *memory)
{
    return allocate(gpu, bytes, gpu->compresses, memory);
}

enum kmd_status kmd_memory_pin(struct kmd_gpu *gpu, void *pages, uint64_t bytes, bool read_only,
                               struct kmd_memory *memory)
{
    struct rm_alloc_memory request = {
        .client = gpu->driver->client,
        .parent = gpu->device,
        .object = rm_new_handle(gpu->driver),
        .class = RM_CLASS_OS_DESCRIPTOR,
        .flags = RM_PIN_USUAL | (read_only ? RM_PIN_USER_READ_ONLY | RM_PIN_DEVICE_READ_ONLY : 0),
        .address = pages,
        .limit = bytes - 1,
        .fd = -1,
    };
    KMD_TRY(rm_escape(gpu->fd, RM_ESCAPE_ALLOC_MEMORY, &request, sizeof request, &request.status, "host pages"));
    *memory = (struct kmd_memory){.gpu = gpu, .handle = request.object, .on_host = true, .bytes = bytes};
    return KMD_OK;
}

void kmd_memory_free(struct kmd_memory *memory)
{
    rm_handle handle = memory->handle;
    if (handle) {
        rm_drop_export(memory);
        rm_free(memory->gpu->driver, memory->gpu->device, &handle);
        const struct kmd_driver *driver = memory->gpu->driver;
        for (unsigned i = 0; i < driver->gpu_count; i++)
            if (driver->gpus[i].aliased_space)
                aliases_drop_memory(driver->gpus[i].aliased_space, memory);
    }
    *memory = (struct kmd_memory){0};
}

enum kmd_status rm_map_for_gpu(struct kmd_space *space, const struct kmd_memory *memory, uint64_t offset,
                               uint64_t bytes, uint64_t address, bool read_only)
{
    struct kmd_driver *driver = space->gpu->driver;
    uint32_t flags = RM_GPU_MAP_FIXED | (read_only ? RM_GPU_MAP_READ_ONLY : 0) |
                     (memory->gpu != space->gpu ? BITS_PUT(RM_GPU_MAP_PEER, RM_PEER_WITHOUT_SLI) : 0) |
                     (memory->on_host ? RM_GPU_MAP_SNOOP | RM_GPU_MAP_PAGES_4K : RM_GPU_MAP_PAGES_2M);
#define REQUEST                                                                                        \
    {                                                                                                  \
        driver->client, space->gpu->device, space->range_handle, memory->handle, offset, bytes, flags, \
            .address = address                                                                         \
    }
    if (driver->release->short_map_dma) {
        struct rm_map_dma_535 request = REQUEST;
        return rm_escape(driver->fd, RM_ESCAPE_MAP_MEMORY_DMA, &request, sizeof request, &request.status, "memory");
    }
    struct rm_map_dma request = REQUEST;
#undef REQUEST
    return rm_escape(driver->fd, RM_ESCAPE_MAP_MEMORY_DMA, &request, sizeof request, &request.status, "memory");
}

enum kmd_status rm_unmap_for_gpu(struct kmd_space *space, const struct kmd_memory *memory, uint64_t address)
{
    struct kmd_driver *driver = space->gpu->driver;
#define REQUEST                                                                                     \
    {                                                                                               \
        driver->client, space->gpu->device, space->range_handle, memory->handle, .address = address \
    }
    if (driver->release->short_unmap_dma) {
        struct rm_unmap_dma_535 request = REQUEST;
        return rm_escape(driver->fd, RM_ESCAPE_UNMAP_MEMORY_DMA, &request, sizeof request, &request.status, "memory");
    }
    struct rm_unmap_dma request = REQUEST;
#undef REQUEST
    return rm_escape(driver->fd, RM_ESCAPE_UNMAP_MEMORY_DMA, &request, sizeof request, &request.status, "memory");
}

enum kmd_status kmd_memory_map(struct kmd_space *space, const struct kmd_memory *memory, uint64_t offset,
                               uint64_t bytes, uint64_t address, bool read_only)
{
    KMD_TRY(rm_map_for_gpu(space, memory, offset, bytes, address, read_only));
    enum kmd_status status =
        space->aliases ? aliases_add_mapping(space, memory, offset, (struct range){address, bytes}, read_only) : KMD_OK;
    if (status != KMD_OK)
        kmd_memory_unmap(space, memory, address);
    return status;
}

bool kmd_memory_unmap(struct kmd_space *space, const struct kmd_memory *memory, uint64_t address)
{
    if (space->aliases)
        aliases_drop_mapping(space, address);
    bool has_ended = rm_unmap_for_gpu(space, memory, address) == KMD_OK;
    if (!has_ended)
        log_note("the mapping at %#lx stays until its memory is freed", address);
    return has_ended;
}

enum kmd_status kmd_window_open(const struct kmd_memory *memory, uint64_t offset, uint64_t bytes,
                                struct kmd_window *window)
{
    return rm_map(memory, offset, bytes, RM_READ_WRITE, window);
}

/* A streaming load fetches a whole line in one round trip, where a plain one would fetch its own bytes. */
__attribute__((target("sse4.1"))) void kmd_window_read(void *to, const void *from, size_t bytes)
{
    _mm_mfence(); /* drops a line that an earlier read fetched */
    for (size_t done = 0; done < bytes;) {
        const char *at = (const char *)from + done;
        size_t skip = (uintptr_t)at % sizeof(__m128i), part = MIN(sizeof(__m128i) - skip, bytes - done);
        __m128i chunk = _mm_stream_load_si128((__m128i *)(at - skip));
        memcpy((char *)to + done, (char *)&chunk + skip, part);
        done += part;
    }
}
