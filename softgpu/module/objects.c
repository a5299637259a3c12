/* The tree of objects: handles, making and freeing, and the classes at its root. */
#include "softgpu/module/module.h"

#include <search.h>

#define FIRST_CLIENT_HANDLE 0xc1d00001U
#define FIRST_CHOSEN_HANDLE 0xcaf00000U

static int compare_handles(const void *left, const void *right)
{
    rm_handle a = ((const struct object *)left)->handle, b = ((const struct object *)right)->handle;
    return (a > b) - (a < b);
}

static struct object *look_up(const struct client *client, rm_handle handle)
{
    struct object **found = tfind(&(struct object){.handle = handle}, &client->by_handle, compare_handles);
    return found ? *found : NULL;
}

struct client *client_find(rm_handle handle)
{
    LIST_FOR_EACH (client, &module.clients, struct client, link)
        if (client->object.handle == handle)
            return client;
    refuse(RM_INVALID_CLIENT, "there is no client %#x", handle);
    return NULL;
}

struct object *object_find(const struct client *client, rm_handle handle, enum rm_class class, const char *role)
{
    struct object *object = client ? look_up(client, handle) : NULL;
    if (client && !object)
        refuse(RM_INVALID_OBJECT_HANDLE, "the %s, %#x, does not exist", role, handle);
    if (object && class && object->class->number != class) {
        refuse(RM_INVALID_OBJECT_HANDLE, "the %s, %#x, is of class %s and not %s", role, handle,
               rm_class_name(object->class->number), rm_class_name(class));
        return NULL;
    }
    return object;
}

struct object *object_use(struct object *user, rm_handle handle, enum rm_class class, const char *role)
{
    struct object *object = object_find(user->client, handle, class, role);
    if (!object)
        return NULL;
    if (object->gpu != user->gpu) {
        refuse(RM_INVALID_DEVICE, "the %s, %#x, belongs to another GPU", role, handle);
        return NULL;
    }
    struct object **slot = user->used;
    while (*slot)
        slot++;
    object->users++;
    return *slot = object;
}

/* ---- Devices ---- */

static bool has_sibling_on_its_gpu(const struct object *object)
{
    LIST_FOR_EACH (other, &object->client->objects, struct object, link)
        if (other->class == object->class && other->parent == object->parent && other->gpu == object->gpu)
            return true;
    return false;
}

static enum rm_status create_device(struct object *object, void *argument)
{
    const struct rm_device_parameters *parameters = argument;
    if (parameters->instance >= settings.gpus)
        return refuse(RM_INVALID_DEVICE, "there is no device %u", parameters->instance);
    object->gpu = &module.gpus[parameters->instance];
    if (!gpu_is_open(object->gpu))
        return refuse(RM_INSUFFICIENT_PERMISSIONS, RM_GPU_NODE_PREFIX "%u is not open", parameters->instance);
    if (has_sibling_on_its_gpu(object))
        return refuse(RM_STATE_IN_USE, "the client has this device already");
    return RM_OK;
}

static enum rm_status create_subdevice(struct object *object, void *argument)
{
    if (((struct rm_subdevice_parameters *)argument)->instance || has_sibling_on_its_gpu(object))
        return refuse(RM_INVALID_ARGUMENT, "a device has one subdevice, number 0");
    return RM_OK;
}

static const struct class client_class = {RM_CLASS_CLIENT};
static const struct class device_class = {RM_CLASS_DEVICE, RM_CLASS_CLIENT, sizeof(struct object),
                                          sizeof(struct rm_device_parameters), create_device};
static const struct class subdevice_class = {RM_CLASS_SUBDEVICE,       RM_CLASS_DEVICE,
                                             sizeof(struct subdevice), sizeof(struct rm_subdevice_parameters),
                                             create_subdevice,         reservation_drop};

static const struct class *const classes[] = {
    &device_class,        &subdevice_class,      &usermode_class,      &video_memory_class,  &system_memory_class,
    &address_space_class, &virtual_memory_class, &channel_group_class, &context_share_class, &channel_class,
    &compute_class,       &copy_class,           &debugger_class,      &event_class,         &peer_link_class,
};

/* Within the model, the four classes that differ between chips go by Hopper's numbers. */
static bool goes_by(const struct class *class, uint32_t number)
{
    const struct chip *chip = settings.chip;
    switch (class->number) {
    case RM_CLASS_HOPPER_USERMODE: return number == chip->usermode_classes[0] || number == chip->usermode_classes[1];
    case RM_CLASS_HOPPER_CHANNEL: return number == chip->channel_classes[0] || number == chip->channel_classes[1];
    case RM_CLASS_HOPPER_COMPUTE: return number == chip->compute_class;
    case RM_CLASS_HOPPER_COPY: return number == chip->copy_class;
    default: return number == class->number;
    }
}

/* ---- Making and freeing ---- */

static void drop_uses(struct object *object)
{
    for (size_t i = 0; i < MAX_USED_OBJECTS && object->used[i]; i++)
        object->used[i]->users--;
}

static enum rm_status create_client(struct file *file, struct rm_alloc *request)
{
    if (request->client || request->parent || request->object)
        return refuse(RM_INVALID_ARGUMENT, "the module chooses a client's handle, so all three must be 0");
    struct client *client = calloc(1, sizeof *client);
    if (!client)
        return RM_NO_MEMORY;
    client->object = (struct object){FIRST_CLIENT_HANDLE + module.clients_made++, &client_class, client};
    if (!tsearch(&client->object, &client->by_handle, compare_handles)) {
        free(client);
        return RM_NO_MEMORY;
    }
    client->file = file;
    list_init(&client->objects);
    list_append(&module.clients, &client->link);
    module.counts.objects++;
    request->object = client->object.handle;
    return RM_OK;
}

enum rm_status object_create(const struct class *class, const struct rm_alloc *request)
{
    struct client *client = client_find(request->client);
    struct object *parent = object_find(client, request->parent, class->parent, "parent");
    if (!parent)
        return client ? RM_INVALID_OBJECT_PARENT : RM_INVALID_CLIENT;
    if (!request->object || look_up(client, request->object))
        return refuse(RM_INSERT_DUPLICATE_NAME, "the new handle, %#x, is 0 or in use", request->object);

    struct object *object = calloc(1, class->object_bytes);
    if (!object)
        return RM_NO_MEMORY;
    *object = (struct object){request->object, class, client, parent, parent->gpu};
    enum rm_status status = tsearch(object, &client->by_handle, compare_handles) ? RM_OK : RM_NO_MEMORY;
    if (status == RM_OK && class->create)
        status = class->create(object, request->parameters);
    if (status != RM_OK) {
        tdelete(object, &client->by_handle, compare_handles);
        drop_uses(object);
        free(object);
        return status;
    }
    list_append(&client->objects, &object->link);
    parent->children++;
    module.counts.objects++;
    return RM_OK;
}

rm_handle object_new_handle(void)
{
    return FIRST_CHOSEN_HANDLE + module.handles_chosen++;
}

enum rm_status object_alloc(struct file *file, struct rm_alloc *request)
{
    name_request("ALLOC of %s (%#x)", rm_class_name(request->class), request->class);
    if (file->gpu && request->class != RM_CLASS_OS_EVENT)
        return refuse(RM_INVALID_ARGUMENT, "it must go to " RM_CONTROL_NODE);
    if (file->gpu && !file->registered)
        return refuse(RM_INVALID_CLIENT, "the descriptor has had no REGISTER_FD");
    if (request->class == RM_CLASS_CLIENT)
        return create_client(file, request);
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        const struct class *class = classes[i];
        if (!request->class || !goes_by(class, request->class))
            continue;
        bool may_have_none = class == &usermode_class || class == &copy_class;
        if (class->parameter_bytes && !request->parameters && !may_have_none)
            return refuse(RM_INVALID_ARGUMENT, "it has no parameters");
        if (request->parameter_bytes && request->parameter_bytes != class->parameter_bytes)
            return refuse(RM_INVALID_PARAM_STRUCT, "its parameters have %u bytes and not %zu", request->parameter_bytes,
                          class->parameter_bytes);
        if (!request->object)
            request->object = object_new_handle();
        return object_create(class, request);
    }
    return refuse(RM_INVALID_CLASS, "the class is not modelled");
}

static bool is_within(const struct object *object, const struct object *root)
{
    while (object && object != root)
        object = object->parent;
    return object;
}

static void destroy_one(struct object *object)
{
    struct client *client = object->client;
    if (object->class->destroy)
        object->class->destroy(object);
    drop_uses(object);
    tdelete(object, &client->by_handle, compare_handles);
    if (object->parent)
        object->parent->children--;
    list_remove(object->parent ? &object->link : &client->link);
    module.counts.objects--;
    free(object);
}

static void destroy_tree(struct object *root)
{
    for (struct list *link = root->client->objects.previous; root->children;) {
        struct object *object = CONTAINER_OF(link, struct object, link);
        link = link->previous;
        if (is_within(object, root))
            destroy_one(object);
    }
    destroy_one(root);
}

static enum rm_status check_unused(const struct object *root)
{
    if (!root->users && !root->children)
        return RM_OK;
    LIST_FOR_EACH (user, &root->client->objects, struct object, link)
        for (size_t i = 0; i < MAX_USED_OBJECTS; i++)
            if (is_within(user->used[i], root) && !is_within(user, root))
                return refuse(RM_IN_USE, "%s %#x still uses %s %#x, and must be freed first",
                              rm_class_name(user->class->number), user->handle,
                              rm_class_name(user->used[i]->class->number), user->used[i]->handle);
    return RM_OK;
}

enum rm_status object_free(const struct rm_free *request)
{
    struct object *object = object_find(client_find(request->client), request->object, 0, "object");
    if (!object)
        return RM_OBJECT_NOT_FOUND;
    enum rm_status status = check_unused(object);
    if (status == RM_OK)
        destroy_tree(object);
    return status;
}

void free_clients_of(const struct file *file)
{
    LIST_FOR_EACH (client, &module.clients, struct client, link)
        if (client->file == file)
            destroy_tree(&client->object);
}
