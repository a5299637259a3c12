/* The lists of methods.h as look-ups, for printing and for checking. */
#pragma once

#include "kmd-interface/abi/qmd.h"

struct method_info {
    enum subchannel subchannel;
    uint32_t method;
    const char *name;
};

struct field_info {
    enum subchannel subchannel;
    uint32_t method, bits;
    const char *name;
};

#define HOST_METHOD_INFO(name, offset) {SUBCHANNEL_HOST, offset, #name},
#define COMPUTE_METHOD_INFO(name, offset) {SUBCHANNEL_COMPUTE, offset, #name},
#define COPY_METHOD_INFO(name, offset) {SUBCHANNEL_COPY, offset, #name},
#define HOST_FIELD_INFO(method, name, high, low) {SUBCHANNEL_HOST, HOST_##method, BITS(high, low), #name},
#define COMPUTE_FIELD_INFO(method, name, high, low) {SUBCHANNEL_COMPUTE, COMPUTE_##method, BITS(high, low), #name},
#define COPY_FIELD_INFO(method, name, high, low) {SUBCHANNEL_COPY, COPY_##method, BITS(high, low), #name},

static const struct method_info method_infos[] = {HOST_METHODS(HOST_METHOD_INFO) COMPUTE_METHODS(COMPUTE_METHOD_INFO)
                                                      COPY_METHODS(COPY_METHOD_INFO)};
static const struct field_info field_infos[] = {HOST_FIELDS(HOST_FIELD_INFO) COMPUTE_FIELDS(COMPUTE_FIELD_INFO)
                                                    COPY_FIELDS(COPY_FIELD_INFO)};

/* The subchannel under which a method is listed: the host's own may be sent on any. */
static inline enum subchannel method_owner(enum subchannel subchannel, uint32_t method)
{
    return method < HOST_METHOD_LIMIT ? SUBCHANNEL_HOST : subchannel;
}

static inline bool is_inline_qmd_method(enum subchannel subchannel, uint32_t method)
{
    return subchannel == SUBCHANNEL_COMPUTE && method - COMPUTE_LOAD_INLINE_QMD_DATA < sizeof(struct qmd);
}

/* NULL for a method that is not listed. */
static inline const char *method_name(enum subchannel subchannel, uint32_t method)
{
    if (is_inline_qmd_method(subchannel, method))
        method = COMPUTE_LOAD_INLINE_QMD_DATA;
    for (size_t i = 0; i < sizeof method_infos / sizeof method_infos[0]; i++)
        if (method_infos[i].method == method && method_infos[i].subchannel == method_owner(subchannel, method))
            return method_infos[i].name;
    return NULL;
}

/* The bits that a method's fields cover; 0 if its word has no fields. */
static inline uint32_t method_field_bits(enum subchannel subchannel, uint32_t method)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < sizeof field_infos / sizeof field_infos[0]; i++)
        if (field_infos[i].method == method && field_infos[i].subchannel == method_owner(subchannel, method))
            bits |= BITS_PUT(field_infos[i].bits, UINT32_MAX);
    return bits;
}

/* The method that word `index` after a header goes to */
static inline uint32_t header_method(uint32_t header, uint32_t index)
{
    enum header_kind kind = BITS_GET(HEADER_KIND, header);
    uint32_t step = kind == HEADER_INCREMENT ? index : kind == HEADER_INCREMENT_ONCE && index;
    return (BITS_GET(HEADER_METHOD, header) + step) * sizeof(uint32_t);
}
