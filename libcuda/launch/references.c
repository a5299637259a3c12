#include "libcuda/launch/references.h"

#include "libcuda/launch/recorded.h"
#include "libcuda/launch/stacks.h"
#include "libcuda/texture/reference.h"

#include <stdlib.h>
#include <string.h>

CUresult references_refuse_graph(const struct function *function)
{
    return fail(CUDA_ERROR_NOT_SUPPORTED,
                "`%s` uses texture or surface references, which CUDA does not allow in a graph. Use objects",
                function->name);
}

static CUresult hold_all(struct textures *textures, const struct function *function, struct object **held,
                         char *parameters)
{
    for (unsigned i = 0; i < function->reference_count; i++) {
        TRY(reference_hold_binding(textures, function->references[i].reference, &held[i]));
        uint32_t handle = held[i] ? held[i]->handle : 0;
        memcpy(parameters + function->references[i].offset, &handle, sizeof handle);
    }
    return CUDA_SUCCESS;
}

/* The lock is not held while the work is submitted, since a stream that is full makes that wait. */
CUresult references_launch(struct stream *stream, const struct work *work, char *parameters)
{
    const struct function *function = work->kernel.function;
    struct textures *textures;
    TRY(textures_of(stream->context, &textures));
    struct object **held = calloc(function->reference_count, sizeof *held);
    if (!held)
        return CUDA_ERROR_OUT_OF_MEMORY;

    lock_take(&textures->lock);
    CUresult result = hold_all(textures, function, held, parameters);
    lock_give(&textures->lock);
    if (!result)
        result = recording ? run_recorded(stream, work, launch_kernel) : launch_kernel(stream, work);

    lock_take(&textures->lock);
    for (unsigned i = 0; i < function->reference_count; i++) {
        if (held[i]) {
            binding_note_use(held[i], stream_point(stream));
            binding_let_go(textures, held[i]);
        }
    }
    lock_give(&textures->lock);
    free(held);
    return result;
}
