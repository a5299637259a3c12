/* The calls for texture and surface references. Like NVIDIA's, they check little: a launch checks the rest. */
#include "libcuda/api.h"
#include "libcuda/module/module.h"
#include "libcuda/texture/reference.h"

#include <string.h>

/* NVIDIA's driver takes the two bits that have no name, but not CU_TRSF_SEAMLESS_CUBEMAP. */
enum { ACCEPTED_FLAGS = 2 * CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION - 1 };

static CUresult reference_from_handle(void *handle, enum reference_magic magic, struct reference **reference)
{
    *reference = handle;
    if ((uintptr_t)handle < KMD_HOST_PAGE_BYTES || (*reference)->magic != magic)
        return fail(CUDA_ERROR_INVALID_HANDLE, "%p is no %s reference; its module may have been unloaded", handle,
                    magic == MAGIC_TEXTURE_REFERENCE ? "texture" : "surface");
    return CUDA_SUCCESS;
}

static CUresult to_read(CUtexref handle, const struct reference_state **state)
{
    struct reference *reference;
    TRY(reference_from_handle(handle, MAGIC_TEXTURE_REFERENCE, &reference));
    *state = &reference->state;
    return CUDA_SUCCESS;
}

static CUresult to_change(CUtexref handle, struct reference_state **state)
{
    struct reference *reference;
    TRY(reference_from_handle(handle, MAGIC_TEXTURE_REFERENCE, &reference));
    reference_drop_binding(reference);
    *state = &reference->state;
    return CUDA_SUCCESS;
}

/* ---- Getting one ---- */

static CUresult find(CUmodule handle, const char *name, enum cubin_symbol_kind kind, struct reference **reference)
{
    struct module *module;
    TRY(module_from_handle(handle, &module));
    if (!reference || !name)
        return CUDA_ERROR_INVALID_VALUE;
    const struct cubin_symbol *symbol = cubin_find(module->cubin, name, kind);
    if (!symbol)
        return fail(CUDA_ERROR_NOT_FOUND, "the module has no %s `%s`", kind == CUBIN_TEXTURE ? ".texref" : ".surfref",
                    name);
    lock_take(&modules_lock);
    CUresult result = module_reference_at(module, symbol - module->cubin->symbols, reference);
    lock_give(&modules_lock);
    return result;
}

CUresult api_cuModuleGetTexRef(CUtexref *texture, CUmodule module, const char *name)
{
    return find(module, name, CUBIN_TEXTURE, (struct reference **)texture);
}

CUresult api_cuModuleGetSurfRef(CUsurfref *surface, CUmodule module, const char *name)
{
    return find(module, name, CUBIN_SURFACE, (struct reference **)surface);
}

CUresult api_cuTexRefCreate(CUtexref *texture)
{
    struct context *context;
    TRY(context_current(&context));
    if (!texture)
        return CUDA_ERROR_INVALID_VALUE;
    *texture = (CUtexref)reference_create(MAGIC_TEXTURE_REFERENCE, NULL, NULL);
    return *texture ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult api_cuTexRefDestroy(CUtexref texture)
{
    struct reference *reference;
    TRY(reference_from_handle(texture, MAGIC_TEXTURE_REFERENCE, &reference));
    if (!reference->name) /* else it goes with its module */
        reference_destroy(reference);
    return CUDA_SUCCESS;
}

/* A kernel finds its references by itself. */
CUresult api_cuParamSetTexRef(CUfunction handle, UNUSED int unit, CUtexref texture)
{
    struct module_function *function;
    const struct reference_state *state;
    TRY(plain_function(handle, &function));
    TRY(to_read(texture, &state));
    if (!state->is_bound)
        return fail(CUDA_ERROR_INVALID_VALUE, "a texture reference must be bound before it is given to a kernel");
    return CUDA_SUCCESS;
}

/* ---- What it stands for ---- */

static void set_resource(struct reference_state *state, const CUDA_RESOURCE_DESC *resource, const void *array)
{
    state->is_bound = true;
    state->resource = *resource;
    state->array = array ? handle_watch(array) : (struct watch){0};
}

static CUresult take_format(struct reference_state *state, const struct mipmap *mipmap, unsigned flags)
{
    if (flags & ~CU_TRSA_OVERRIDE_FORMAT)
        return fail(CUDA_ERROR_INVALID_VALUE, "unknown flags %#x for binding an array", flags);
    if (flags) {
        state->format = mipmap->description.Format;
        state->channels = mipmap->description.NumChannels;
    }
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetArray(CUtexref texture, CUarray handle, unsigned flags)
{
    struct reference_state *state;
    struct array *array;
    TRY(to_change(texture, &state));
    TRY(array_from_handle(handle, &array));
    TRY(take_format(state, array->mipmap, flags));
    set_resource(state, &(CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_ARRAY, .res.array = {handle}}, array);
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetMipmappedArray(CUtexref texture, CUmipmappedArray handle, unsigned flags)
{
    struct reference_state *state;
    struct mipmap *mipmap;
    TRY(to_change(texture, &state));
    TRY(mipmap_from_handle(handle, &mipmap));
    TRY(take_format(state, mipmap, flags));
    set_resource(state, &(CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, .res.mipmap = {handle}}, mipmap);
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetAddress_v2(size_t *offset, CUtexref texture, CUdeviceptr address, size_t bytes)
{
    struct reference_state *state;
    struct kmd_texel texel;
    size_t before = address % TEXTURE_ALIGNMENT;
    TRY(to_change(texture, &state));
    if (before && !offset)
        return fail(CUDA_ERROR_INVALID_VALUE, "%#llx is no multiple of %d, so the call needs a place for the offset",
                    address, TEXTURE_ALIGNMENT);
    unsigned texel_bytes = texel_of_format(state->format, state->channels, &texel) ? 1 : kmd_texel_bytes(texel);
    if (bytes / texel_bytes > MAX_BUFFER_TEXELS)
        return fail(CUDA_ERROR_INVALID_VALUE, "a texture holds at most %d texels of linear memory", MAX_BUFFER_TEXELS);
    set_resource(
        state,
        &(CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_LINEAR, .res.linear = {address - before, .sizeInBytes = bytes + before}},
        NULL);
    if (offset)
        *offset = before;
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetAddress2D_v3(CUtexref texture, const CUDA_ARRAY_DESCRIPTOR *shape, CUdeviceptr address,
                                     size_t pitch)
{
    struct reference_state *state;
    TRY(to_change(texture, &state));
    if (!shape)
        return CUDA_ERROR_INVALID_VALUE;
    const CUDA_RESOURCE_DESC resource = {
        CU_RESOURCE_TYPE_PITCH2D,
        .res.pitch2D = {address, shape->Format, shape->NumChannels, shape->Width, shape->Height, pitch}};
    TRY(image_of_resource(&resource, NULL, &(struct kmd_image){0}));
    set_resource(state, &resource, NULL);
    state->format = shape->Format;
    state->channels = shape->NumChannels;
    return CUDA_SUCCESS;
}

CUresult api_cuSurfRefSetArray(CUsurfref surface, CUarray handle, unsigned flags)
{
    struct reference *reference;
    struct array *array;
    TRY(reference_from_handle(surface, MAGIC_SURFACE_REFERENCE, &reference));
    TRY(array_from_handle(handle, &array));
    if (flags || !(array->mipmap->description.Flags & CUDA_ARRAY3D_SURFACE_LDST))
        return fail(CUDA_ERROR_INVALID_VALUE, "a surface takes no flags, and an array with CUDA_ARRAY3D_SURFACE_LDST");
    reference_drop_binding(reference);
    set_resource(&reference->state, &(CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_ARRAY, .res.array = {handle}}, array);
    return CUDA_SUCCESS;
}

static CUresult check_bound_to(const struct reference_state *state, CUresourcetype type)
{
    if (!state->is_bound || state->resource.resType != type || watch_has_lapsed(state->array))
        return fail(CUDA_ERROR_INVALID_VALUE, "the reference is not bound to a resource of that kind");
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefGetArray(CUarray *array, CUtexref texture)
{
    const struct reference_state *state;
    TRY(to_read(texture, &state));
    TRY(check_bound_to(state, CU_RESOURCE_TYPE_ARRAY));
    return ANSWER(array, state->resource.res.array.hArray);
}

CUresult api_cuTexRefGetMipmappedArray(CUmipmappedArray *mipmap, CUtexref texture)
{
    const struct reference_state *state;
    TRY(to_read(texture, &state));
    TRY(check_bound_to(state, CU_RESOURCE_TYPE_MIPMAPPED_ARRAY));
    return ANSWER(mipmap, state->resource.res.mipmap.hMipmappedArray);
}

CUresult api_cuTexRefGetAddress_v2(CUdeviceptr *address, CUtexref texture)
{
    const struct reference_state *state;
    TRY(to_read(texture, &state));
    if (state->resource.resType == CU_RESOURCE_TYPE_PITCH2D)
        return ANSWER(address, state->resource.res.pitch2D.devPtr);
    TRY(check_bound_to(state, CU_RESOURCE_TYPE_LINEAR));
    return ANSWER(address, state->resource.res.linear.devPtr);
}

CUresult api_cuSurfRefGetArray(CUarray *array, CUsurfref surface)
{
    struct reference *reference;
    TRY(reference_from_handle(surface, MAGIC_SURFACE_REFERENCE, &reference));
    TRY(check_bound_to(&reference->state, CU_RESOURCE_TYPE_ARRAY));
    return ANSWER(array, reference->state.resource.res.array.hArray);
}

/* ---- How it is read ---- */

#define SET(texture, member, ...)                                                      \
    ({                                                                                 \
        struct reference_state *state_;                                                \
        to_change(texture, &state_) ?: (state_->member = (__VA_ARGS__), CUDA_SUCCESS); \
    })
#define GET(texture, member, answer)                                 \
    ({                                                               \
        const struct reference_state *state_;                        \
        to_read(texture, &state_) ?: ANSWER(answer, state_->member); \
    })

static CUresult check_axis(int axis)
{
    if ((unsigned)axis >= COUNT_OF((CUDA_TEXTURE_DESC){0}.addressMode))
        return fail(CUDA_ERROR_INVALID_VALUE, "a texture has no axis %d", axis);
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetFormat(CUtexref texture, CUarray_format format, int channels)
{
    if (channels != 1 && channels != 2 && channels != 4)
        return fail(CUDA_ERROR_INVALID_VALUE, "a texel has 1, 2 or 4 channels, not %d", channels);
    TRY(SET(texture, format, format));
    return SET(texture, channels, channels);
}

/* Either answer may be left out. */
CUresult api_cuTexRefGetFormat(CUarray_format *format, int *channels, CUtexref texture)
{
    const struct reference_state *state;
    TRY(to_read(texture, &state));
    if (format)
        *format = state->format;
    if (channels)
        *channels = (int)state->channels;
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetAddressMode(CUtexref texture, int axis, CUaddress_mode mode)
{
    TRY(check_axis(axis));
    return SET(texture, sampler.addressMode[axis], mode);
}

CUresult api_cuTexRefGetAddressMode(CUaddress_mode *mode, CUtexref texture, int axis)
{
    TRY(check_axis(axis));
    return GET(texture, sampler.addressMode[axis], mode);
}

CUresult api_cuTexRefSetFilterMode(CUtexref texture, CUfilter_mode mode)
{
    return SET(texture, sampler.filterMode, mode);
}

CUresult api_cuTexRefGetFilterMode(CUfilter_mode *mode, CUtexref texture)
{
    return GET(texture, sampler.filterMode, mode);
}

CUresult api_cuTexRefSetMipmapFilterMode(CUtexref texture, CUfilter_mode mode)
{
    if (mode > CU_TR_FILTER_MODE_LINEAR)
        return fail(CUDA_ERROR_INVALID_VALUE, "%d is no filter mode", mode);
    return SET(texture, sampler.mipmapFilterMode, mode);
}

CUresult api_cuTexRefGetMipmapFilterMode(CUfilter_mode *mode, CUtexref texture)
{
    return GET(texture, sampler.mipmapFilterMode, mode);
}

CUresult api_cuTexRefSetMipmapLevelBias(CUtexref texture, float bias)
{
    return SET(texture, sampler.mipmapLevelBias, bias);
}

CUresult api_cuTexRefGetMipmapLevelBias(float *bias, CUtexref texture)
{
    return GET(texture, sampler.mipmapLevelBias, bias);
}

CUresult api_cuTexRefSetMipmapLevelClamp(CUtexref texture, float least, float greatest)
{
    TRY(SET(texture, sampler.minMipmapLevelClamp, least));
    return SET(texture, sampler.maxMipmapLevelClamp, greatest);
}

CUresult api_cuTexRefGetMipmapLevelClamp(float *least, float *greatest, CUtexref texture)
{
    TRY(GET(texture, sampler.minMipmapLevelClamp, least));
    return GET(texture, sampler.maxMipmapLevelClamp, greatest);
}

CUresult api_cuTexRefSetMaxAnisotropy(CUtexref texture, unsigned anisotropy)
{
    return SET(texture, sampler.maxAnisotropy, anisotropy);
}

CUresult api_cuTexRefGetMaxAnisotropy(int *anisotropy, CUtexref texture)
{
    return GET(texture, sampler.maxAnisotropy, anisotropy);
}

CUresult api_cuTexRefSetBorderColor(CUtexref texture, float *color)
{
    struct reference_state *state;
    TRY(to_change(texture, &state));
    if (!color)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(state->sampler.borderColor, color, sizeof state->sampler.borderColor);
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefGetBorderColor(float *color, CUtexref texture)
{
    const struct reference_state *state;
    TRY(to_read(texture, &state));
    if (!color)
        return CUDA_ERROR_INVALID_VALUE;
    memcpy(color, state->sampler.borderColor, sizeof state->sampler.borderColor);
    return CUDA_SUCCESS;
}

CUresult api_cuTexRefSetFlags(CUtexref texture, unsigned flags)
{
    if (flags & ~ACCEPTED_FLAGS)
        return fail(CUDA_ERROR_INVALID_VALUE, "unknown flags %#x for a texture reference", flags);
    return SET(texture, sampler.flags, flags);
}

CUresult api_cuTexRefGetFlags(unsigned *flags, CUtexref texture)
{
    return GET(texture, sampler.flags, flags);
}
