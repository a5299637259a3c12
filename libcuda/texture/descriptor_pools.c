/* A context's pools of headers and samplers. An object is an entry in both, and its handle is the index. */
#include "libcuda/stream/enqueue.h"
#include "libcuda/stream/queue.h"
#include "libcuda/texture/texture.h"

#include <stdlib.h>

CUresult make_pools(struct context *context, struct textures *textures)
{
    if (textures->objects)
        return CUDA_SUCCESS;
    if (!textures->pools.heap)
        TRY(heap_allocate(&context->device->heap, sizeof(struct kmd_texture_pools), &textures->pools));
    TRY(heap_write(&textures->pools, 0, NULL, sizeof(struct texture_entry))); /* handle 0 reads zeros */
    TRY(queues_open_engine(context, KMD_COMPUTE));                            /* makes the group */
    context->queues->engines[KMD_COMPUTE].group.texture_pools = textures->pools.address;
    TRY(context_configure(context, kmd_push_texture_pools));
    textures->objects = calloc(KMD_TEXTURE_ENTRIES, sizeof *textures->objects);
    return textures->objects ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* Handles go round, so that a kernel which still runs does not see a destroyed object's entry change. */
static CUresult take_handle(struct textures *textures, uint32_t *handle)
{
    for (uint32_t tries = 0; tries < KMD_TEXTURE_ENTRIES; tries++) {
        *handle = textures->last_handle = textures->last_handle % (KMD_TEXTURE_ENTRIES - 1) + 1;
        if (!textures->objects[*handle])
            return CUDA_SUCCESS;
    }
    return fail(CUDA_ERROR_OUT_OF_MEMORY, "a context holds at most %d texture and surface objects",
                KMD_TEXTURE_ENTRIES - 1);
}

static CUresult enter(struct context *context, struct textures *textures, const struct kmd_image *image,
                      const struct kmd_sampler *sampler, uint32_t *handle)
{
    const struct texture_entry header = kmd_texture_header(context->device->gpu, image, sampler),
                               entry = kmd_texture_sampler(image, sampler);
    TRY(make_pools(context, textures));
    TRY(take_handle(textures, handle));
    TRY(heap_write(&textures->pools, offsetof(struct kmd_texture_pools, headers[*handle]), &header, sizeof header));
    return heap_write(&textures->pools, offsetof(struct kmd_texture_pools, samplers[*handle]), &entry, sizeof entry);
}

CUresult object_create(struct context *context, struct textures *textures, const struct object *given,
                       const struct kmd_image *image, const struct kmd_sampler *sampler, struct object **created)
{
    uint32_t handle = 0;
    TRY(enter(context, textures, image, sampler, &handle));
    struct object *object = malloc(sizeof *object);
    if (!object)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *object = *given;
    object->handle = handle;
    *created = textures->objects[handle] = object;
    return CUDA_SUCCESS;
}

void object_free(struct textures *textures, struct object *object)
{
    textures->objects[object->handle] = NULL;
    ARRAY_FREE(&object->uses);
    free(object);
}
