/* Checks the size and the node of each ioctl, and hands it on. */
#include "softgpu/module/module.h"

#include <errno.h>
#include <string.h>

enum node_kind { ANY_NODE, CONTROL_NODE, GPU_NODE };

struct escape {
    enum rm_escape number;
    enum node_kind node;
    size_t bytes;
    size_t status_offset; /* 0: it has no status, and fails with an errno */
    bool releases;        /* such a request is never made to fail */
};

#define WITH_STATUS(tag) sizeof(struct tag), offsetof(struct tag, status)

static struct escape describe_escape(enum rm_escape number)
{
    switch (number) {
    case RM_ESCAPE_CARD_INFO: return (struct escape){number, CONTROL_NODE, sizeof(struct rm_card_info)};
    case RM_ESCAPE_CHECK_VERSION: return (struct escape){number, CONTROL_NODE, sizeof(struct rm_check_version)};
    case RM_ESCAPE_REGISTER_FD: return (struct escape){number, GPU_NODE, sizeof(struct rm_register_fd)};
    case RM_ESCAPE_ALLOC: return (struct escape){number, ANY_NODE, WITH_STATUS(rm_alloc)};
    case RM_ESCAPE_ALLOC_MEMORY: return (struct escape){number, GPU_NODE, WITH_STATUS(rm_alloc_memory)};
    case RM_ESCAPE_FREE: return (struct escape){number, CONTROL_NODE, WITH_STATUS(rm_free), true};
    case RM_ESCAPE_CONTROL: return (struct escape){number, CONTROL_NODE, WITH_STATUS(rm_control)};
    case RM_ESCAPE_MAP_MEMORY: return (struct escape){number, CONTROL_NODE, WITH_STATUS(rm_map_memory)};
    case RM_ESCAPE_UNMAP_MEMORY: return (struct escape){number, CONTROL_NODE, WITH_STATUS(rm_unmap_memory), true};
    case RM_ESCAPE_ALLOC_OS_EVENT: return (struct escape){number, ANY_NODE, WITH_STATUS(rm_os_event)};
    case RM_ESCAPE_FREE_OS_EVENT: return (struct escape){number, ANY_NODE, WITH_STATUS(rm_os_event), true};
    case RM_ESCAPE_MAP_MEMORY_DMA:
        if (settings.release->short_map_dma)
            return (struct escape){number, CONTROL_NODE, WITH_STATUS(rm_map_dma_535)};
        return (struct escape){number, CONTROL_NODE, WITH_STATUS(rm_map_dma)};
    case RM_ESCAPE_UNMAP_MEMORY_DMA:
        if (settings.release->short_unmap_dma)
            return (struct escape){number, CONTROL_NODE, WITH_STATUS(rm_unmap_dma_535), true};
        return (struct escape){number, CONTROL_NODE, WITH_STATUS(rm_unmap_dma), true};
    }
    return (struct escape){0};
}

static enum rm_status list_cards(struct rm_card_info *cards, size_t bytes)
{
    if (bytes / sizeof *cards < settings.gpus)
        return refuse(RM_BUFFER_TOO_SMALL, "there are %u GPUs, and room for %zu", settings.gpus, bytes / sizeof *cards);
    memset(cards, 0, bytes);
    for (unsigned i = 0; i < settings.gpus; i++)
        describe_card(&module.gpus[i], &cards[i]);
    return RM_OK;
}

static enum rm_status check_version(struct rm_check_version *request)
{
    char ours[sizeof request->version];
    describe_release(ours, sizeof ours);
    size_t length = request->command == RM_VERSION_RELAXED ? strcspn(ours, ".") + 1 : sizeof ours;
    bool agrees = request->command == RM_VERSION_QUERY || !strncmp(ours, request->version, length);
    request->recognized = true;
    describe_release(request->version, sizeof request->version);
    return agrees ? RM_OK : refuse(RM_LIB_RM_VERSION_MISMATCH, "the module's release is %s", ours);
}

static enum rm_status register_file(struct file *file, const struct rm_register_fd *request)
{
    const struct file *control = file_find(request->control_fd);
    if (!control || control->gpu)
        return refuse(RM_INVALID_ARGUMENT, "%d is no descriptor of " RM_CONTROL_NODE, request->control_fd);
    if (file->registered)
        return refuse(RM_INVALID_STATE, "the descriptor is registered already");
    file->registered = true;
    return RM_OK;
}

static enum rm_status map_dma_535(struct rm_map_dma_535 *old)
{
    struct rm_map_dma request = {old->client, old->device, old->range, old->memory,
                                 old->offset, old->bytes,  old->flags, .address = old->address};
    enum rm_status status = address_space_map(&request);
    old->address = request.address;
    return status;
}

static enum rm_status unmap_dma_535(const struct rm_unmap_dma_535 *old)
{
    return address_space_unmap(
        &(struct rm_unmap_dma){old->client, old->device, old->range, old->memory, old->flags, old->address});
}

static enum rm_status dispatch(struct file *file, enum rm_escape number, void *argument, size_t bytes)
{
    switch (number) {
    case RM_ESCAPE_CARD_INFO: return list_cards(argument, bytes);
    case RM_ESCAPE_CHECK_VERSION: return check_version(argument);
    case RM_ESCAPE_REGISTER_FD: return register_file(file, argument);
    case RM_ESCAPE_ALLOC: return object_alloc(file, argument);
    case RM_ESCAPE_ALLOC_MEMORY: return memory_pin(file, argument);
    case RM_ESCAPE_FREE: return object_free(argument);
    case RM_ESCAPE_CONTROL: return control_run(argument);
    case RM_ESCAPE_MAP_MEMORY: return memory_map(argument);
    case RM_ESCAPE_UNMAP_MEMORY: return memory_unmap(argument);
    case RM_ESCAPE_ALLOC_OS_EVENT: return event_file_open(file, argument);
    case RM_ESCAPE_FREE_OS_EVENT: return event_file_close(file, ((struct rm_os_event *)argument)->client);
    case RM_ESCAPE_MAP_MEMORY_DMA:
        return settings.release->short_map_dma ? map_dma_535(argument) : address_space_map(argument);
    case RM_ESCAPE_UNMAP_MEMORY_DMA:
        return settings.release->short_unmap_dma ? unmap_dma_535(argument) : address_space_unmap(argument);
    }
    return RM_NOT_SUPPORTED;
}

static enum rm_status check_form(const struct file *file, const struct escape *escape, unsigned long request,
                                 const void *argument)
{
    size_t bytes = _IOC_SIZE(request);
    if (!escape->number || (uint32_t)request != RM_IOCTL(escape->number, bytes))
        return refuse(RM_NOT_SUPPORTED, "ioctl %#lx is not modelled", request);
    if (escape->number == RM_ESCAPE_CARD_INFO ? bytes % escape->bytes != 0 : bytes != escape->bytes)
        return refuse(RM_INVALID_ARGUMENT, "its argument has %zu bytes; release %u wants %zu", bytes,
                      settings.release->major, escape->bytes);
    if (!argument)
        return refuse(RM_INVALID_POINTER, "its argument is null");
    if (escape->node == (file->gpu ? CONTROL_NODE : GPU_NODE))
        return refuse(RM_INVALID_ARGUMENT, "it must go to %s", file->gpu ? RM_CONTROL_NODE : "a GPU's node");
    return RM_OK;
}

int escape_run(struct file *file, unsigned long request, void *argument)
{
    struct escape escape = describe_escape(_IOC_NR(request));
    if (check_form(file, &escape, request, argument) != RM_OK)
        return EINVAL;
    bool fails = !escape.releases && request_must_fail();
    uint32_t status = fails ? RM_NO_MEMORY : dispatch(file, escape.number, argument, _IOC_SIZE(request));
    if (!escape.status_offset)
        return fails ? ENOMEM : status == RM_OK ? 0 : EINVAL;
    memcpy((char *)argument + escape.status_offset, &status, sizeof status);
    return 0;
}
