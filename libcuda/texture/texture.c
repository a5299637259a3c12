#include "libcuda/texture/texture.h"

static void end_textures(struct context_hook *hook)
{
    struct textures *textures = CONTAINER_OF(hook, struct textures, hook);
    LIST_FOR_EACH (mipmap, &textures->mipmaps, struct mipmap, link)
        mipmap_free(mipmap);
    for (size_t handle = 0; textures->objects && handle < KMD_TEXTURE_ENTRIES; handle++)
        if (textures->objects[handle])
            object_free(textures, textures->objects[handle]);
    free(textures->objects);
    heap_free(&textures->pools);
    free(textures);
}

CUresult textures_of(struct context *context, struct textures **textures)
{
    if (!context->parts[PART_TEXTURES]) {
        struct textures *fresh = malloc(sizeof *fresh);
        if (!fresh)
            return CUDA_ERROR_OUT_OF_MEMORY;
        *fresh = (struct textures){{.ending = end_textures},
                                   LOCK_OF(RANK_TEXTURES),
                                   LIST_EMPTY_VALUE(fresh->mipmaps),
                                   LIST_EMPTY_VALUE(fresh->replaced)};
        if (context_attach(context, PART_TEXTURES, &fresh->hook) != &fresh->hook)
            free(fresh);
    }
    *textures = CONTAINER_OF(context->parts[PART_TEXTURES], struct textures, hook);
    return CUDA_SUCCESS;
}
