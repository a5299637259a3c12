#include "libcuda/texture/reference.h"

enum {
    SAMPLER_FLAGS =
        CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION
};

static HANDLE_POOL(reference_handles);

struct reference *reference_create(enum reference_magic magic, const char *name, struct context *context)
{
    struct reference *reference = handle_create(&reference_handles, sizeof *reference);
    if (!reference)
        return NULL;
    *reference = (struct reference){magic, name, context, {.format = CU_AD_FORMAT_FLOAT, .channels = 1}};
    for (size_t axis = 0; axis < COUNT_OF(reference->state.sampler.addressMode); axis++)
        reference->state.sampler.addressMode[axis] = CU_TR_ADDRESS_MODE_CLAMP;
    return reference;
}

/* ---- Bindings. All of this runs under the lock of `textures`. ---- */

static void forget_ended_uses(struct object *binding)
{
    for (size_t i = binding->uses.count; i--;)
        if (point_reached(binding->uses.items[i]))
            ARRAY_SWAP_REMOVE(&binding->uses, i);
}

/* Looks at the two oldest for each one that comes, so the list shrinks even while some wait for long. */
static void free_replaced(struct textures *textures)
{
    for (unsigned tries = 0; tries < 2 && !list_is_empty(&textures->replaced); tries++) {
        struct object *binding = CONTAINER_OF(textures->replaced.next, struct object, link);
        list_remove(&binding->link);
        forget_ended_uses(binding);
        if (binding->uses.count)
            list_append(&textures->replaced, &binding->link);
        else
            object_free(textures, binding);
    }
}

void binding_let_go(struct textures *textures, struct object *binding)
{
    if (--binding->holders)
        return;
    list_append(&textures->replaced, &binding->link);
    free_replaced(textures);
}

static CUresult image_of_texture(const struct reference_state *state, struct kmd_image *image)
{
    CUDA_RESOURCE_DESC resource = state->resource;
    struct kmd_texel texel;
    if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
        resource.res.linear.format = state->format;
        resource.res.linear.numChannels = state->channels;
    }
    TRY(texel_of_format(state->format, state->channels, &texel));
    TRY(image_of_resource(&resource, NULL, image));
    if (kmd_texel_bytes(texel) == kmd_texel_bytes(image->texel))
        image->texel = texel;
    return CUDA_SUCCESS;
}

static CUresult bind(struct textures *textures, struct reference *reference)
{
    const struct reference_state *state = &reference->state;
    struct kmd_image image;
    struct kmd_sampler sampler = {0};
    if (reference->magic == MAGIC_SURFACE_REFERENCE) {
        TRY(image_of_surface(&state->resource, &image));
    } else {
        CUDA_TEXTURE_DESC description = state->sampler;
        description.flags &= SAMPLER_FLAGS;
        TRY(image_of_texture(state, &image));
        TRY(sampler_of(&description, state->resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, &image, &sampler));
    }
    return object_create(reference->context, textures, &(struct object){OBJECT_BINDING, .holders = 1}, &image, &sampler,
                         &reference->binding);
}

/* A kernel may name a reference that this launch does not read, so one that stands for nothing is no error. Nothing
 * is held then. */
CUresult reference_hold_binding(struct textures *textures, struct reference *reference, struct object **held)
{
    const struct reference_state *state = &reference->state;
    if (!state->is_bound || watch_has_lapsed(state->array) ||
        (state->resource.resType == CU_RESOURCE_TYPE_LINEAR &&
         (!state->resource.res.linear.devPtr || !state->resource.res.linear.sizeInBytes)))
        return make_pools(reference->context, textures);
    CUresult result = reference->binding ? CUDA_SUCCESS : bind(textures, reference);
    if (result)
        return fail(result, "the reference `%s` cannot be used as it is set", reference->name);
    struct object *binding = reference->binding;
    if (!ARRAY_RESERVE(&binding->uses, binding->uses.count + binding->holders))
        return CUDA_ERROR_OUT_OF_MEMORY;
    binding->holders++;
    *held = binding;
    return CUDA_SUCCESS;
}

/* reference_hold_binding has made room. */
void binding_note_use(struct object *binding, struct point point)
{
    forget_ended_uses(binding);
    ARRAY_FOR_EACH (use, &binding->uses) {
        if (use->timeline == point.timeline) {
            use->value = MAX(use->value, point.value);
            return;
        }
    }
    binding->uses.items[binding->uses.count++] = point;
}

/* ---- References ---- */

void reference_drop_binding(struct reference *reference)
{
    /* A context that ends frees all its objects itself. */
    if (!reference->binding || reference->context->status == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return;
    struct textures *textures = CONTAINER_OF(reference->context->parts[PART_TEXTURES], struct textures, hook);
    lock_take(&textures->lock);
    if (reference->binding)
        binding_let_go(textures, reference->binding);
    reference->binding = NULL;
    lock_give(&textures->lock);
}

void reference_destroy(struct reference *reference)
{
    reference_drop_binding(reference);
    handle_end(&reference_handles, reference);
}
