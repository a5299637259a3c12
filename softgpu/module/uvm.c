/* The module nvidia-uvm, as far as a driver needs it that only maps the resource manager's memory through it. Doorbell
 * never opens it. tinygrad does, and so checks the model against a driver that is known to work on real cards. */
#include "softgpu/module/module.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* UVM_*, from uvm_ioctl.h. They are the whole number of the ioctl. */
enum uvm_request {
    UVM_REGISTER_GPU_VASPACE = 25,
    UVM_REGISTER_CHANNEL = 27,
    UVM_MAP_EXTERNAL_ALLOCATION = 33,
    UVM_FREE = 34,
    UVM_REGISTER_GPU = 37,
    UVM_CREATE_EXTERNAL_RANGE = 73,
    UVM_MM_INITIALIZE = 75,
    UVM_INITIALIZE = 0x30000001,
};

enum { UVM_MAX_GPUS = 256, FIRST_WITH_SHORT_FREE = 590 };

struct uvm_initialize {
    uint64_t flags;
    uint32_t status;
};

struct uvm_mm_initialize {
    int fd;
    uint32_t status;
};

struct uvm_register_gpu {
    uint8_t uuid[RM_UUID_BYTES];
    bool has_numa_node;
    int32_t numa_node, control_fd;
    rm_handle client, partition;
    uint32_t status;
};
ASSERT_SIZE(uvm_register_gpu, 40);

/* The start of the requests that register an address space or a channel */
struct uvm_object {
    uint8_t uuid[RM_UUID_BYTES];
    int32_t control_fd;
    rm_handle client, object;
};

struct uvm_register_space {
    struct uvm_object space;
    uint32_t status;
};

struct uvm_register_channel {
    struct uvm_object channel;
    uint64_t address, bytes;
    uint32_t status;
};
ASSERT_SIZE(uvm_register_channel, 56);

/* Also that of UVM_FREE, which later releases send without `bytes`. */
struct uvm_range {
    uint64_t address, bytes;
    uint32_t status;
};

struct uvm_map {
    uint64_t address, bytes, offset;
    struct {
        uint8_t uuid[RM_UUID_BYTES];
        uint32_t mapping_type, caching, format, element_bits, compression;
    } gpus[UVM_MAX_GPUS];
    uint64_t gpu_count;
    int32_t control_fd;
    rm_handle client, memory;
    uint32_t status;
};
ASSERT_SIZE(uvm_map, 9264);

/* Gives NULL after a refusal. */
static struct uvm_gpu *find_gpu(struct uvm *uvm, const uint8_t *uuid, bool must_be_registered)
{
    for (unsigned index = 0; index < settings.gpus; index++) {
        uint8_t own[RM_UUID_BYTES];
        describe_uuid(&module.gpus[index], RM_UUID_BINARY, own);
        if (!memcmp(own, uuid, sizeof own) && (uvm->gpus[index].is_registered || !must_be_registered))
            return &uvm->gpus[index];
    }
    refuse(RM_INVALID_DEVICE, "no %sGPU has that UUID", must_be_registered ? "registered " : "");
    return NULL;
}

static enum rm_status register_gpu(struct uvm *uvm, const struct uvm_register_gpu *request)
{
    struct uvm_gpu *gpu = find_gpu(uvm, request->uuid, false);
    if (!gpu)
        return RM_INVALID_DEVICE;
    gpu->is_registered = true;
    return RM_OK;
}

/* Mappings go through a range over the whole space, as the resource manager's own do. */
static enum rm_status register_space(struct uvm *uvm, const struct uvm_object *request)
{
    struct uvm_gpu *gpu = find_gpu(uvm, request->uuid, true);
    struct object *space =
        gpu ? object_find(client_find(request->client), request->object, RM_CLASS_ADDRESS_SPACE, "address space")
            : NULL;
    if (!space)
        return RM_INVALID_OBJECT_HANDLE;
    if (!((struct address_space *)space)->is_external || gpu->range)
        return refuse(RM_INVALID_ARGUMENT, "a GPU has one address space here, which must be externally owned");
    const struct rm_alloc range = {request->client, space->parent->handle, object_new_handle(),
                                   .parameters =
                                       &(struct rm_virtual_memory_parameters){.address_space = space->handle}};
    enum rm_status status = object_create(&virtual_memory_class, &range);
    if (status == RM_OK)
        *gpu = (struct uvm_gpu){true, range.client, range.parent, range.object};
    return status;
}

static enum rm_status register_channel(struct uvm *uvm, const struct uvm_object *request)
{
    return find_gpu(uvm, request->uuid, true) &&
                   object_find(client_find(request->client), request->object, RM_CLASS_HOPPER_CHANNEL, "channel")
               ? RM_OK
               : RM_INVALID_OBJECT_HANDLE;
}

static enum rm_status create_range(struct uvm *uvm, const struct uvm_range *request)
{
    struct range range = {request->address, request->bytes};
    if (!range.bytes || (range.start | range.bytes) % CHIP_SMALL_PAGE || range_end(range) < range.start)
        return refuse(RM_INVALID_ADDRESS, "a range is whole pages");
    if (range_tree_find(uvm->ranges, range))
        return refuse(RM_UVM_ADDRESS_IN_USE, "the range at %#" PRIx64 " overlaps another", range.start);
    struct range_node *node = malloc(sizeof *node);
    if (!node)
        return RM_NO_MEMORY;
    *node = (struct range_node){range};
    range_tree_insert(&uvm->ranges, node);
    return RM_OK;
}

static enum rm_status map(struct uvm *uvm, const struct uvm_map *request)
{
    const struct range_node *node = range_tree_at(uvm->ranges, request->address);
    if (!node || request->bytes > range_end(node->range) - request->address)
        return refuse(RM_INVALID_ADDRESS, "no external range holds the mapping at %#" PRIx64, request->address);
    if (request->gpu_count != 1)
        return refuse(RM_NOT_SUPPORTED, "only one GPU at a time is modelled");
    const struct uvm_gpu *gpu = find_gpu(uvm, request->gpus[0].uuid, true);
    if (!gpu)
        return RM_INVALID_DEVICE;
    return address_space_map(
        &(struct rm_map_dma){request->client, gpu->device, gpu->range, request->memory, request->offset, request->bytes,
                             RM_GPU_MAP_FIXED | RM_GPU_MAP_SNOOP | RM_GPU_MAP_PAGES_4K, .address = request->address});
}

static enum rm_status free_range(struct uvm *uvm, uint64_t address)
{
    struct range_node *node = range_tree_remove(&uvm->ranges, address);
    if (!node)
        return refuse(RM_INVALID_ADDRESS, "no range begins at %#" PRIx64, address);
    for (const struct uvm_gpu *gpu = uvm->gpus; gpu < uvm->gpus + settings.gpus; gpu++)
        if (gpu->range)
            address_space_clear(object_find(client_find(gpu->client), gpu->range, RM_CLASS_VIRTUAL_MEMORY, "range"),
                                node->range);
    free(node);
    return RM_OK;
}

int uvm_run(struct uvm *uvm, unsigned long request, void *argument)
{
#define ANSWER(tag, value) (((struct tag *)argument)->status = (value), 0)
    name_request("nvidia-uvm's request %lu", request);
    if (!argument || (!uvm->is_initialized && request != UVM_INITIALIZE && request != UVM_MM_INITIALIZE)) {
        refuse(RM_INVALID_STATE, "it has no argument, or comes before UVM_INITIALIZE");
        return EINVAL;
    }
    switch (request) {
    case UVM_INITIALIZE: uvm->is_initialized = true; return ANSWER(uvm_initialize, RM_OK);
    case UVM_MM_INITIALIZE: return ANSWER(uvm_mm_initialize, RM_OK);
    case UVM_REGISTER_GPU: return ANSWER(uvm_register_gpu, register_gpu(uvm, argument));
    case UVM_REGISTER_GPU_VASPACE: return ANSWER(uvm_register_space, register_space(uvm, argument));
    case UVM_REGISTER_CHANNEL: return ANSWER(uvm_register_channel, register_channel(uvm, argument));
    case UVM_CREATE_EXTERNAL_RANGE: return ANSWER(uvm_range, create_range(uvm, argument));
    case UVM_MAP_EXTERNAL_ALLOCATION: return ANSWER(uvm_map, map(uvm, argument));
    case UVM_FREE: {
        uint32_t status = free_range(uvm, *(uint64_t *)argument);
        bool is_short = settings.release->major >= FIRST_WITH_SHORT_FREE;
        memcpy((char *)argument + (is_short ? offsetof(struct uvm_range, bytes) : offsetof(struct uvm_range, status)),
               &status, sizeof status);
        return 0;
    }
    default: refuse(RM_NOT_SUPPORTED, "it is not modelled"); return ENOSYS;
    }
#undef ANSWER
}

void uvm_end(struct uvm *uvm)
{
    while (uvm->ranges)
        free(range_tree_remove(&uvm->ranges, uvm->ranges->range.start));
}
