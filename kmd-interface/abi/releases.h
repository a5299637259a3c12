/* What differs between releases of the kernel module, from the headers of NVIDIA/open-gpu-kernel-modules. The sizes
 * in a row hold for every tag of that release. For 610 and 615, see "Releases of the kernel module" in docs/testing.md.
 */
#pragma once

#include "kmd-interface/abi/controls.h"

#include <string.h>

struct rm_release {
    unsigned major;
    bool short_map_dma;   /* struct rm_map_dma_535 */
    bool short_unmap_dma; /* struct rm_unmap_dma_535 */
    /* Array lengths and sizes in the parameters of controls */
    unsigned classes, engines, memory_infos, sm_order_fields, name_bytes, schedule_bytes, export_info_bytes, gpu_infos;
    bool long_channel; /* struct rm_channel_parameters_610 */
};

/* clang-format off */
static const struct rm_release rm_releases[] = {
    /* major  map    unmap  classes engines infos  SM  name schedule export GPU infos, channel */
    {535,     true,  true,  160,    62,     54,    6,  128, 2,       76,    64},
    {545,     true,  true,  160,    63,     55,    6,  128, 2,       80,    65},
    {550,     true,  false, 174,    64,     55,    6,  128, 2,       80,    65},
    {555,     true,  false, 100,    64,     55,    6,  128, 2,       80,    65},
    {560,     true,  false, 100,    84,     57,    6,  128, 2,       80,    65},
    {565,     true,  false, 100,    84,     57,    6,  128, 2,       80,    65},
    {570,     true,  false, 100,    84,     57,    6,  128, 2,       80,    65},
    {575,     true,  false, 100,    84,     57,    7,  128, 3,       80,    66},
    {580,     false, false, 200,    84,     128,   9,  128, 3,       80,    70},
    {590,     false, false, 200,    84,     128,   9,  128, 3,       80,    70},
    {595,     false, false, 200,    84,     128,   9,  64,  3,       80,    70},
    {610,     false, false, 200,    84,     128,   9,  64,  3,       80,    70,        true},
    {615,     false, false, 200,    84,     128,   10, 64,  3,       80,    72,        true},
};
/* clang-format on */

#define RM_RELEASE_REMEDY "install a release from 535 to 615, such as 580"

/* The row of a release, or NULL. */
static inline const struct rm_release *rm_find_release(unsigned major)
{
    for (size_t i = 0; i < sizeof rm_releases / sizeof rm_releases[0]; i++)
        if (rm_releases[i].major == major)
            return &rm_releases[i];
    return NULL;
}

/* The size that a release wants for the parameters of a control; 0 if it takes none or is unknown. */
static inline uint32_t rm_control_bytes(const struct rm_release *release, uint32_t command)
{
    switch (command) {
    case RM_GET_CLASS_LIST: return sizeof(uint32_t) * (1 + release->classes);
    case RM_GET_ENGINES: return sizeof(uint32_t) * (1 + release->engines);
    case RM_GET_MEMORY_INFO: return sizeof(uint32_t) + sizeof(struct rm_info) * release->memory_infos;
    case RM_GET_GPU_INFO: return sizeof(uint32_t) + sizeof(struct rm_info) * release->gpu_infos;
    case RM_GET_NAME: return sizeof(uint32_t) + release->name_bytes;
    case RM_GET_EXPORT_INFO: return release->export_info_bytes;
    case RM_SCHEDULE: return release->schedule_bytes;
    case RM_GET_PEER_CAPABILITIES:
        return release->major < RM_FIRST_WITH_EXTENDED_PEERS
                   ? offsetof(struct rm_peer_capabilities, extended_peer_numbers)
                   : sizeof(struct rm_peer_capabilities);
    case RM_GET_SM_ORDER:
        return sizeof(struct rm_sm_order) -
               sizeof(uint16_t) * RM_MAX_SMS * (RM_SM_MAX_FIELDS - release->sm_order_fields);
    default: break;
    }
    switch (command) {
#define X(name, number, class, tag) \
    case number: return sizeof(struct tag);
        RM_CONTROLS(X)
#undef X
    default: return 0;
    }
}

/* Where a field of an SM lies in struct rm_sm_order. The counts of SMs and TPCs are fields 0 and 1 of SM RM_MAX_SMS. */
static inline size_t rm_sm_order_index(const struct rm_release *release, unsigned sm, enum rm_sm_field field)
{
    return (size_t)sm * release->sm_order_fields + field;
}

/* The label is the last member, wherever that puts it. */
static inline uint8_t *rm_export_label(const struct rm_release *release, struct rm_export_info *info)
{
    return (uint8_t *)info + offsetof(struct rm_export_info, label) - (sizeof *info - release->export_info_bytes);
}

/* A channel's parameters as the release wants them. They may lie in `room`. */
static inline void *rm_channel_for(const struct rm_release *release, struct rm_channel_parameters *parameters,
                                   struct rm_channel_parameters_610 *room)
{
    if (!release->long_channel)
        return parameters;
    *room = (struct rm_channel_parameters_610){0};
    memcpy(room->head, parameters, sizeof room->head);
    memcpy(room->userd_memory, parameters->userd_memory, sizeof room->userd_memory);
    memcpy(room->tail, (char *)parameters + sizeof *parameters - sizeof room->tail, sizeof room->tail);
    return room;
}

static inline void rm_channel_from(const struct rm_channel_parameters_610 *given,
                                   struct rm_channel_parameters *parameters)
{
    memcpy(parameters, given->head, sizeof given->head);
    memcpy(parameters->userd_memory, given->userd_memory, sizeof given->userd_memory);
    memcpy((char *)parameters + sizeof *parameters - sizeof given->tail, given->tail, sizeof given->tail);
}
