/* The objects through which work reaches the engines: groups, context shares, channels and what is bound to them. */
#include "softgpu/module/module.h"

#include <inttypes.h>

struct context_share {
    struct object object;
    struct address_space *space;
};

static bool is_copy_engine(uint32_t engine)
{
    return engine >= RM_ENGINE_COPY0 && engine < RM_ENGINE_COPY0 + CHIP_COPY_ENGINES;
}

static bool serves_graphics(uint32_t engine)
{
    return engine == RM_ENGINE_GRAPHICS || engine - RM_ENGINE_COPY0 < CHIP_GRAPHICS_COPY_ENGINES;
}

static struct address_space *use_space(struct object *user, rm_handle handle)
{
    return (struct address_space *)object_use(user, handle, RM_CLASS_ADDRESS_SPACE, "address space");
}

static enum rm_status create_group(struct object *object, void *argument)
{
    const struct rm_channel_group_parameters *parameters = argument;
    struct channel_group *group = (struct channel_group *)object;
    if (parameters->engine != RM_ENGINE_GRAPHICS && !is_copy_engine(parameters->engine))
        return refuse(RM_INVALID_ARGUMENT, "this GPU has no engine %#x", parameters->engine);
    if (parameters->address_space && !(group->space = use_space(object, parameters->address_space)))
        return RM_INVALID_OBJECT_HANDLE;
    group->engine = parameters->engine;
    group->group = group_create(object->gpu, parameters->engine);
    return group->group ? RM_OK : RM_NO_MEMORY;
}

static void destroy_group(struct object *object)
{
    group_destroy(((struct channel_group *)object)->group);
}

const struct class channel_group_class = {
    RM_CLASS_CHANNEL_GROUP, RM_CLASS_DEVICE, sizeof(struct channel_group), sizeof(struct rm_channel_group_parameters),
    create_group,           destroy_group};

static enum rm_status create_share(struct object *object, void *argument)
{
    struct rm_context_share_parameters *parameters = argument;
    struct channel_group *group = (struct channel_group *)object->parent;
    struct context_share *share = (struct context_share *)object;
    if (parameters->flags > RM_SUBCONTEXT_ASYNC)
        return refuse(RM_NOT_SUPPORTED, "only the flags SYNC and ASYNC are modelled");
    if (group->subcontexts == CHIP_SUBCONTEXTS - 1)
        return RM_INSUFFICIENT_RESOURCES;
    share->space = use_space(object, parameters->address_space);
    if (!share->space)
        return RM_INVALID_OBJECT_HANDLE;
    parameters->subcontext = CHIP_SUBCONTEXTS - ++group->subcontexts;
    return RM_OK;
}

static void destroy_share(struct object *object)
{
    ((struct channel_group *)object->parent)->subcontexts--;
}

const struct class context_share_class = {RM_CLASS_CONTEXT_SHARE,
                                          RM_CLASS_CHANNEL_GROUP,
                                          sizeof(struct context_share),
                                          sizeof(struct rm_context_share_parameters),
                                          create_share,
                                          destroy_share};

/* ---- Channels ---- */

/* Gives NULL after a refusal. */
static struct address_space *space_of_channel(struct object *object, const struct rm_channel_parameters *parameters)
{
    struct channel_group *group = (struct channel_group *)object->parent;
    if (parameters->context_share && parameters->address_space) {
        refuse(RM_INVALID_ARGUMENT, "it names both a context share and an address space");
        return NULL;
    }
    if (parameters->context_share) {
        struct object *share = object_use(object, parameters->context_share, RM_CLASS_CONTEXT_SHARE, "context share");
        if (share && share->parent == object->parent)
            return ((struct context_share *)share)->space;
        if (share)
            refuse(RM_INVALID_ARGUMENT, "the context share is another group's");
        return NULL;
    }
    if (group->space && (!parameters->address_space || parameters->address_space == group->space->object.handle))
        return group->space;
    refuse(RM_INVALID_ARGUMENT,
           "without a context share it has its group's address space, and there is none or another");
    return NULL;
}

/* The host address of a part of some memory that the channel keeps using. Gives NULL after a refusal. */
static void *use_bytes(struct object *user, rm_handle handle, uint64_t offset, uint64_t bytes, const char *role)
{
    struct memory *memory = as_memory(object_use(user, handle, 0, role));
    if (memory && (offset % bytes || offset >= memory->bytes || memory->read_only)) {
        refuse(RM_INVALID_ARGUMENT,
               "the %s, at %#" PRIx64 ", must be writable, within its memory and aligned to %" PRIu64, role, offset,
               bytes);
        return NULL;
    }
    return memory ? memory->host + offset : NULL;
}

static enum rm_status open_channel(struct object *object, struct rm_channel_parameters *parameters)
{
    struct channel_group *group = (struct channel_group *)object->parent;
    struct channel_object *channel = (struct channel_object *)object;
    if (parameters->engine && parameters->engine != group->engine)
        return refuse(RM_INVALID_ARGUMENT, "its engine, %#x, is not its group's", parameters->engine);
    if (!is_power_of_two(parameters->ring_entries) || parameters->ring_entries == 1)
        return refuse(RM_INVALID_ARGUMENT, "the ring has %u entries, which is no power of two",
                      parameters->ring_entries);
    if (parameters->ring_address % sizeof(uint64_t) ||
        parameters->ring_address > CHANNEL_ADDRESS_LIMIT - parameters->ring_entries * sizeof(uint64_t))
        return refuse(RM_INVALID_ADDRESS, "the ring, at %#" PRIx64 ", must be aligned and below 2^40",
                      parameters->ring_address);

    struct address_space *space = space_of_channel(object, parameters);
    if (!space)
        return RM_INVALID_ARGUMENT;
    struct channel_description description = {space->tables, parameters->ring_address, parameters->ring_entries};
    description.userd =
        use_bytes(object, parameters->userd_memory[0], parameters->userd_offset[0], sizeof(struct userd), "USERD");
    if (description.userd)
        description.notifier =
            use_bytes(object, parameters->error_notifier, 0, sizeof(struct rm_notifier), "error notifier");
    if (!description.notifier)
        return RM_INVALID_ARGUMENT;
    const struct memory *memory = as_memory(object_find(object->client, parameters->userd_memory[0], 0, "USERD"));
    description.process_userd = memory->process_address + parameters->userd_offset[0];

    _Atomic bool *taken = object->gpu->channel_ids;
    while (channel->id < CHIP_CHANNELS && taken[channel->id])
        channel->id++;
    if (channel->id == CHIP_CHANNELS)
        return RM_INSUFFICIENT_RESOURCES;
    description.token = channel_token(channel->id);
    channel->channel = channel_create(group->group, &description);
    if (!channel->channel)
        return RM_NO_MEMORY;
    taken[channel->id] = true;
    parameters->channel_id = channel->id;
    return RM_OK;
}

static enum rm_status create_channel(struct object *object, void *argument)
{
    if (!settings.release->long_channel)
        return open_channel(object, argument);
    struct rm_channel_parameters_610 *given = argument;
    struct rm_channel_parameters parameters;
    if (given->other_address_space)
        return refuse(RM_INVALID_ARGUMENT, "the handle at offset 32 must be 0; in release %u USERD's comes after it",
                      settings.release->major);
    rm_channel_from(given, &parameters);
    enum rm_status status = open_channel(object, &parameters);
    rm_channel_for(settings.release, &parameters, given);
    return status;
}

static void destroy_channel(struct object *object)
{
    struct channel_object *channel = (struct channel_object *)object;
    channel_destroy(channel->channel);
    object->gpu->channel_ids[channel->id] = false;
}

const struct class channel_class = {RM_CLASS_HOPPER_CHANNEL,
                                    RM_CLASS_CHANNEL_GROUP,
                                    sizeof(struct channel_object),
                                    sizeof(struct rm_channel_parameters),
                                    create_channel,
                                    destroy_channel};

/* ---- The engines' objects ---- */

static struct channel_group *group_of_engine_object(const struct object *object)
{
    return (struct channel_group *)object->parent->parent;
}

static void count_engine_object(const struct object *object, int change)
{
    channel_count_object(((struct channel_object *)object->parent)->channel,
                         object->class == &compute_class ? SUBCHANNEL_COMPUTE : SUBCHANNEL_COPY, change);
}

static enum rm_status create_compute(struct object *object, UNUSED void *argument)
{
    if (group_of_engine_object(object)->engine != RM_ENGINE_GRAPHICS)
        return refuse(RM_INVALID_CLASS, "the channel's group runs on a copy engine");
    count_engine_object(object, 1);
    return RM_OK;
}

static enum rm_status create_copy(struct object *object, void *argument)
{
    const struct rm_copy_parameters *parameters = argument ?: &(struct rm_copy_parameters){RM_COPY_BY_INSTANCE, 0};
    uint32_t engine = parameters->engine + (parameters->version == RM_COPY_BY_INSTANCE ? RM_ENGINE_COPY0 : 0);
    uint32_t groups_engine = group_of_engine_object(object)->engine;
    if (parameters->version > RM_COPY_BY_ENGINE_TYPE || !is_copy_engine(engine))
        return refuse(RM_INVALID_ARGUMENT, "version %u and engine %#x name no copy engine", parameters->version,
                      parameters->engine);
    if (engine != groups_engine && !(serves_graphics(engine) && serves_graphics(groups_engine)))
        return refuse(RM_INVALID_ARGUMENT, "a group on engine %#x cannot reach engine %#x", groups_engine, engine);
    count_engine_object(object, 1);
    return RM_OK;
}

static void destroy_engine_object(struct object *object)
{
    count_engine_object(object, -1);
}

const struct class compute_class = {RM_CLASS_HOPPER_COMPUTE, RM_CLASS_HOPPER_CHANNEL, sizeof(struct object), 0,
                                    create_compute,          destroy_engine_object};
const struct class copy_class = {RM_CLASS_HOPPER_COPY,  RM_CLASS_HOPPER_CHANNEL,
                                 sizeof(struct object), sizeof(struct rm_copy_parameters),
                                 create_copy,           destroy_engine_object};

static enum rm_status create_debugger(struct object *object, void *argument)
{
    const struct rm_debugger_parameters *parameters = argument;
    if (parameters->unused || parameters->client != object->client->object.handle)
        return refuse(RM_INVALID_ARGUMENT, "a client may debug only itself, and the first handle must be 0");
    struct object *compute = object_use(object, parameters->compute_object, RM_CLASS_HOPPER_COMPUTE, "compute object");
    if (!compute)
        return RM_INVALID_OBJECT_HANDLE;
    ((struct debugger *)object)->group = group_of_engine_object(compute)->group;
    return RM_OK;
}

const struct class debugger_class = {RM_CLASS_DEBUGGER, RM_CLASS_DEVICE, sizeof(struct debugger),
                                     sizeof(struct rm_debugger_parameters), create_debugger};
