/* Event objects, which tie a descriptor to one of a GPU's interrupts. */
#include "softgpu/module/module.h"

#include <inttypes.h>

struct event {
    struct object object;
    struct listener listener;
};

enum rm_status event_file_open(struct file *file, const struct rm_os_event *request)
{
    if (!client_find(request->client))
        return RM_INVALID_CLIENT;
    if (request->fd != file->fd || file->event_client)
        return refuse(RM_INVALID_ARGUMENT, "it goes once to each descriptor, and names that descriptor");
    if (file->never_blocks)
        return refuse(RM_INVALID_ARGUMENT, "a descriptor with O_NONBLOCK never wakes a poll");
    file->event_client = request->client;
    return RM_OK;
}

enum rm_status event_file_close(struct file *file, rm_handle client)
{
    if (!client || file->event_client != client)
        return refuse(RM_INVALID_EVENT, "the descriptor has no event of client %#x", client);
    file->event_client = 0;
    for (unsigned i = 0; i < settings.gpus; i++)
        gpu_forget_descriptor(&module.gpus[i], file->fd);
    return RM_OK;
}

static enum rm_status create_event(struct object *object, void *argument)
{
    const struct rm_event_parameters *parameters = argument;
    rm_handle client = object->client->object.handle;
    uint32_t source = BITS_GET(RM_EVENT_SOURCE, parameters->notifier);
    bool non_stall =
        source == RM_NOTIFIER_HOST || source == RM_NOTIFIER_GRAPHICS || source - RM_NOTIFIER_COPY0 < CHIP_COPY_ENGINES;
    const struct file *file = file_find((int)parameters->fd);
    if ((parameters->client && parameters->client != client) || parameters->source != object->parent->handle)
        return refuse(RM_INVALID_ARGUMENT, "its source must be its parent, in the same client");
    if (!file || file->event_client != client)
        return refuse(RM_INVALID_EVENT, "descriptor %" PRIu64 " has had no ALLOC_OS_EVENT", parameters->fd);
    if (!non_stall && source != RM_NOTIFIER_CHANNEL_ERROR)
        return refuse(RM_NOT_SUPPORTED, "notifier %u is not modelled", source);
    if (parameters->notifier != (source | RM_EVENT_WITHOUT_DATA | (non_stall ? RM_EVENT_NON_STALL : 0)))
        return refuse(RM_INVALID_FLAGS, "it needs WITHOUT_DATA, and NON_STALL if and only if the source is an engine");

    struct listener *listener = &((struct event *)object)->listener;
    *listener = (struct listener){.owner = object->parent,
                                  .fd = file->fd,
                                  .source = source,
                                  .action = non_stall ? RM_NOTIFY_ALWAYS : RM_NOTIFY_NEVER};
    gpu_add_listener(object->gpu, listener);
    return RM_OK;
}

static void destroy_event(struct object *object)
{
    gpu_remove_listener(object->gpu, &((struct event *)object)->listener);
}

const struct class event_class = {RM_CLASS_OS_EVENT,    RM_CLASS_SUBDEVICE,
                                  sizeof(struct event), sizeof(struct rm_event_parameters),
                                  create_event,         destroy_event};
