/* Texture and surface references: variables of a module that the program binds before a launch.
 *
 * A launch turns each that its kernel uses into a binding, an object that never changes, and passes the handle after
 * the parameters. A later change of the reference makes another binding, so it waits for nothing. */
#pragma once

#include "libcuda/texture/texture.h"

enum reference_magic {
    MAGIC_TEXTURE_REFERENCE = 0x46455254, /* "TREF" */
    MAGIC_SURFACE_REFERENCE = 0x46455253, /* "SREF" */
};

/* What the program sets. */
struct reference_state {
    bool is_bound;
    CUDA_RESOURCE_DESC resource; /* without the format, which may change afterwards */
    struct watch array;          /* or mipmap */
    CUarray_format format;
    unsigned channels;
    CUDA_TEXTURE_DESC sampler;
};

struct reference {
    uint32_t magic;
    const char *name;        /* NULL if it belongs to no module, and so to no kernel */
    struct context *context; /* of its module */
    struct reference_state state;
    struct object *binding; /* of that state; NULL until a launch needs it */
};

/* NULL without memory. */
struct reference *reference_create(enum reference_magic magic, const char *name, struct context *context);
void reference_destroy(struct reference *reference);

/* Call before changing the state. */
void reference_drop_binding(struct reference *reference);

/* A launch holds the binding, which is NULL for a reference that is not bound, notes its use and lets go. These need
 * the lock of the textures. */
MUST_CHECK CUresult reference_hold_binding(struct textures *textures, struct reference *reference,
                                           struct object **held);
void binding_note_use(struct object *binding, struct point point);
void binding_let_go(struct textures *textures, struct object *binding);
