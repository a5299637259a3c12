/* Texture and surface objects. Both are an entry in the context's pools, and the handle is its index. */
#include "libcuda/context/capture_hooks.h"
#include "libcuda/texture/texture.h"

CUresult object_add(struct context *context, const struct object *given, const struct kmd_image *image,
                    const struct kmd_sampler *sampler, unsigned long long *answer)
{
    struct textures *textures;
    TRY(textures_of(context, &textures));
    struct object *object;
    lock_take(&textures->lock);
    CUresult result = object_create(context, textures, given, image, sampler, &object);
    if (result == CUDA_SUCCESS)
        *answer = object->handle;
    lock_give(&textures->lock);
    return result;
}

CUresult object_find(unsigned long long handle, enum object_kind kind, enum look_up look_up, struct object *copy)
{
    struct context *context;
    struct textures *textures;
    TRY(look_up == OBJECT_REMOVE ? context_for_unsafe_call(&context) : context_current(&context));
    TRY(textures_of(context, &textures));
    lock_take(&textures->lock);
    struct object *object = textures->objects && handle < KMD_TEXTURE_ENTRIES ? textures->objects[handle] : NULL;
    bool found = object && object->kind == kind;
    if (found)
        *copy = *object;
    if (found && look_up == OBJECT_REMOVE)
        object_free(textures, object);
    lock_give(&textures->lock);
    return found ? CUDA_SUCCESS
                 : fail(CUDA_ERROR_INVALID_VALUE, "%llu is no %s object of the current context", handle,
                        kind == OBJECT_SURFACE ? "surface" : "texture");
}
