/* Controls that Doorbell never sends and tinygrad does.
 */
#include "softgpu/module/module.h"

#include <string.h>

enum {
    GET_BUILD_VERSION_V2 = 0x13e, /* of the client */
    GET_CLASSLIST = 0x800201,     /* of the device */
};

struct build_version {
    char release[256], version[256], branch[256], title[256];
    uint32_t change, official_change;
};

struct class_list {
    uint32_t count;
    uint32_t *classes; /* NULL asks for the count */
};

static enum rm_status give_version(void *argument)
{
    struct build_version *parameters = memset(argument, 0, sizeof *parameters);
    describe_release(parameters->release, sizeof parameters->release);
    return RM_OK;
}

static enum rm_status give_classes(void *argument)
{
    struct class_list *parameters = argument;
    struct rm_class_list all;
    describe_classes(&all);
    if (parameters->classes && parameters->count < all.count)
        return refuse(RM_INVALID_PARAM_STRUCT, "there are %u classes", all.count);
    if (parameters->classes)
        memcpy(parameters->classes, all.classes, all.count * sizeof *all.classes);
    parameters->count = all.count;
    return RM_OK;
}

enum rm_status other_control_run(const struct rm_control *request)
{
    static const struct other_control {
        uint32_t command, bytes;
        enum rm_class class;
        enum rm_status (*run)(void *parameters);
    } controls[] = {
        {GET_BUILD_VERSION_V2, sizeof(struct build_version), RM_CLASS_CLIENT, give_version},
        {GET_CLASSLIST, sizeof(struct class_list), RM_CLASS_DEVICE, give_classes},
    };
    for (const struct other_control *control = controls; control < controls + COUNT_OF(controls); control++) {
        if (control->command != request->command)
            continue;
        if (!request->parameters || request->parameter_bytes != control->bytes)
            return refuse(RM_INVALID_PARAM_STRUCT, "its parameters must have %u bytes", control->bytes);
        if (!object_find(client_find(request->client), request->object, control->class, "object"))
            return RM_INVALID_OBJECT_HANDLE;
        return control->run(request->parameters);
    }
    return refuse(RM_NOT_SUPPORTED, "the control is not modelled");
}
