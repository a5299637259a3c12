/* What GPUs can do to each other's memory, and the object that connects two of them. */
#include "softgpu/module/module.h"

struct peer_link {
    struct object object;
    const struct gpu *ends[2];
};

uint32_t peer_capabilities(void)
{
    switch (settings.links) {
    case LINKS_NVLINK: return RM_PEER_WRITES | RM_PEER_READS | RM_PEER_NVLINK | RM_PEER_ATOMICS;
    case LINKS_PCIE:
    case LINKS_LOSSY: return RM_PEER_WRITES | RM_PEER_READS | RM_PEER_MAILBOX | RM_PEER_PCI;
    default: return 0;
    }
}

static enum rm_status create_link(struct object *object, void *argument)
{
    const struct rm_peer_parameters *parameters = argument;
    struct peer_link *link = (struct peer_link *)object;
    const rm_handle handles[] = {parameters->subdevice, parameters->peer_subdevice};
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        const struct object *end = object_find(object->client, handles[i], RM_CLASS_SUBDEVICE, "subdevice");
        if (!end)
            return RM_INVALID_OBJECT_HANDLE;
        link->ends[i] = end->gpu;
        object->gpu = end->gpu;
        object_use(object, handles[i], RM_CLASS_SUBDEVICE, "subdevice");
    }
    object->gpu = NULL;
    if (link->ends[0] == link->ends[1])
        return refuse(RM_INVALID_ARGUMENT, "a GPU is not its own peer");
    return peer_capabilities() ? RM_OK : refuse(RM_NOT_SUPPORTED, "the GPUs cannot reach each other");
}

const struct class peer_link_class = {RM_CLASS_PEER_LINK, RM_CLASS_CLIENT, sizeof(struct peer_link),
                                      sizeof(struct rm_peer_parameters), create_link};

static bool are_linked(const struct client *client, const struct gpu *one, const struct gpu *other)
{
    LIST_FOR_EACH (object, &client->objects, struct object, link) {
        if (object->class != &peer_link_class)
            continue;
        const struct gpu *const *ends = ((struct peer_link *)object)->ends;
        if ((ends[0] == one && ends[1] == other) || (ends[0] == other && ends[1] == one))
            return true;
    }
    return false;
}

enum rm_status peer_check_mapping(const struct gpu *gpu, const struct memory *memory, uint32_t flags)
{
    bool is_foreign = memory->object.gpu != gpu;
    if (BITS_GET(RM_GPU_MAP_PEER, flags) != (is_foreign ? RM_PEER_WITHOUT_SLI : 0))
        return refuse(RM_INVALID_DEVICE, "the flag for a peer must be set for another GPU's memory, and only for that");
    if (is_foreign && memory->object.class->number != RM_CLASS_VIDEO_MEMORY)
        return refuse(RM_INVALID_ARGUMENT, "a peer reaches only video memory");
    if (is_foreign && !are_linked(memory->object.client, gpu, memory->object.gpu))
        return refuse(RM_INVALID_STATE, "no %s connects the two GPUs", rm_class_name(RM_CLASS_PEER_LINK));
    return RM_OK;
}
