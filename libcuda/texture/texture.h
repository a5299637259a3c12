/* Arrays, and the texture and surface objects of a context. */
#pragma once

#include "kmd-interface/texture.h"
#include "libcuda/base/handle_pool.h"
#include "libcuda/stream/stream.h"

#include <string.h>

/* One level of a mipmap. Both lie in handle pools. */
struct array {
    uint32_t magic;
    struct mipmap *mipmap;
    unsigned level;
};

enum { MAX_LEVELS = 18 };

/* Block-linear video memory. A plain array is a mipmap of one level that the program cannot name. */
struct mipmap {
    uint32_t magic;
    struct list link;
    struct context *context;
    struct piece piece;
    CUDA_ARRAY3D_DESCRIPTOR description;
    struct kmd_image image;
    struct array *levels[MAX_LEVELS];
};

enum object_kind {
    OBJECT_TEXTURE,
    OBJECT_SURFACE,
    OBJECT_BINDING, /* what a reference stood for at some launch. The program never sees it */
};

struct object {
    enum object_kind kind;

    /* What the program gave. */
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    CUDA_RESOURCE_VIEW_DESC view;

    uint32_t handle;

    /* Of a binding. */
    unsigned holders;         /* its reference, and launches that are being submitted */
    ARRAY(struct point) uses; /* its last launch in each stream */
    struct list link;         /* in `replaced`, once nothing holds it */
};

/* What a context holds of these. Its lock also guards the context's references. */
struct textures {
    struct context_hook hook;
    struct lock lock;
    struct list mipmaps;
    struct list replaced;    /* bindings that only wait for their launches, the oldest first */
    struct piece pools;      /* made for the first object */
    struct object **objects; /* by handle */
    uint32_t last_handle;
};

/* texture.c */
MUST_CHECK CUresult textures_of(struct context *context, struct textures **textures);

/* descriptor_pools.c. These need the lock. */
MUST_CHECK CUresult make_pools(struct context *context, struct textures *textures);
MUST_CHECK CUresult object_create(struct context *context, struct textures *textures, const struct object *given,
                                  const struct kmd_image *image, const struct kmd_sampler *sampler,
                                  struct object **object);
void object_free(struct textures *textures, struct object *object);

/* objects.c. Finding looks in the current context, and gives a copy. */
enum look_up { OBJECT_KEEP, OBJECT_REMOVE };
MUST_CHECK CUresult object_add(struct context *context, const struct object *given, const struct kmd_image *image,
                               const struct kmd_sampler *sampler, unsigned long long *answer);
MUST_CHECK CUresult object_find(unsigned long long handle, enum object_kind kind, enum look_up look_up,
                                struct object *copy);

/* sampler.c. It also decides whether the image's integers are read as fractions. */
MUST_CHECK CUresult sampler_of(const CUDA_TEXTURE_DESC *given, bool is_mipmap, struct kmd_image *image,
                               struct kmd_sampler *sampler);

/* format.c. Integers come as TEXEL_UINT or TEXEL_SINT. */
MUST_CHECK CUresult texel_of_format(CUarray_format format, unsigned channels, struct kmd_texel *texel);
MUST_CHECK CUresult texel_of_view(CUresourceViewFormat format, struct kmd_texel *texel);

/* array.c */
MUST_CHECK CUresult array_from_handle(CUarray handle, struct array **array);
MUST_CHECK CUresult array_from_field(CUarray handle, struct array **array); /* of a struct, where NULL is a bad value */
MUST_CHECK CUresult mipmap_from_handle(CUmipmappedArray handle, struct mipmap **mipmap);
struct kmd_image array_image(const struct array *array);
CUDA_ARRAY3D_DESCRIPTOR array_shape(const struct array *array);

/* In the current context. With no `levels` it is a plain array. Destroying waits for the GPU, and freeing does not. */
MUST_CHECK CUresult mipmap_create(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels, struct mipmap **created);
MUST_CHECK CUresult mipmap_destroy(struct mipmap *mipmap);
void mipmap_free(struct mipmap *mipmap);

/* Checks that the box, placed at x bytes, y and z, lies in the array, and makes that side of a copy. */
MUST_CHECK CUresult array_side(CUarray handle, size_t x, size_t y, size_t z, const struct copy_work *box,
                               struct copy_side *side);

/* resource.c. The view may be NULL, and applies only to an array or a mipmap. */
MUST_CHECK CUresult image_of_resource(const CUDA_RESOURCE_DESC *resource, const CUDA_RESOURCE_VIEW_DESC *view,
                                      struct kmd_image *image);
MUST_CHECK CUresult image_of_surface(const CUDA_RESOURCE_DESC *resource, struct kmd_image *image); /* an array */

/* The limits that the device attributes report. */
enum {
    TEXTURE_ALIGNMENT = 512,
    MAX_BUFFER_TEXELS = 1 << 28,
    MAX_WIDTH = 131072,
    MAX_HEIGHT = 65536,
    MAX_PITCHED_HEIGHT = 65000,
    MAX_PITCH = 2097120,
    MAX_SIDE = 32768, /* of what has layers, faces or levels, or is gathered from; and the depth of a narrow volume */
    MAX_VOLUME_SIDE = 16384,
    MAX_NARROW_VOLUME_SIDE = 8192,
    MAX_LAYERS = 2048,
};
