#include "libcuda/visible.h"

#include "util/numbers.h"
#include "util/variable.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool gpu_list_has(const struct gpu_list *list, const struct kmd_gpu *gpu)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->gpus[i] == gpu)
            return true;
    return false;
}

/* Whether the text is the beginning of the UUID in hexadecimal. Dashes do not count. */
static bool begins_uuid(const char *text, size_t length, const uint8_t uuid[KMD_UUID_BYTES])
{
    char digits[2 * KMD_UUID_BYTES + 1];
    for (size_t i = 0; i < KMD_UUID_BYTES; i++)
        snprintf(digits + 2 * i, sizeof digits - 2 * i, "%02x", uuid[i]);
    size_t matched = 0;
    for (size_t i = 0; i < length; i++)
        if (text[i] != '-' && !isspace((unsigned char)text[i]) && tolower((unsigned char)text[i]) != digits[matched++])
            return false;
    return matched > 0;
}

/* The GPU that one entry of CUDA_VISIBLE_DEVICES names: an index, or a unique prefix of a UUID. */
static struct kmd_gpu *named_gpu(const char *entry, const struct gpu_list *usable)
{
    entry += strspn(entry, " \t");
    if (strncmp(entry, UUID_PREFIX, strlen(UUID_PREFIX)) != 0) {
        char *end;
        unsigned long index = strtoul(entry, &end, DECIMAL);
        return end != entry && index < usable->count ? usable->gpus[index] : NULL;
    }
    entry += strlen(UUID_PREFIX);
    struct kmd_gpu *found = NULL;
    for (unsigned i = 0; i < usable->count; i++)
        if (begins_uuid(entry, strcspn(entry, ","), usable->gpus[i]->uuid)) {
            if (found)
                return NULL;
            found = usable->gpus[i];
        }
    return found;
}

/* More SMs count as faster. Equals keep their PCI order. */
static int fastest_first(const void *left, const void *right)
{
    const struct kmd_gpu *a = *(struct kmd_gpu *const *)left, *b = *(struct kmd_gpu *const *)right;
    return a->sm_count != b->sm_count ? (int)(b->sm_count - a->sm_count) : (int)(a - b);
}

enum visibility choose_visible(struct gpu_list usable, struct gpu_list *visible)
{
    const char *order = VARIABLE("CUDA_DEVICE_ORDER"), *list = getenv("CUDA_VISIBLE_DEVICES");
    *visible = (struct gpu_list){0};
    if (!order || !strcmp(order, "FASTEST_FIRST"))
        qsort(usable.gpus, usable.count, sizeof *usable.gpus, fastest_first);
    else if (strcmp(order, "PCI_BUS_ID") != 0)
        return VISIBLE_UNKNOWN_ORDER;
    if (!list)
        *visible = usable;

    /* An entry that names no GPU ends the list. */
    for (const char *entry = list; entry; entry = strchr(entry, ','), entry = entry ? entry + 1 : NULL) {
        struct kmd_gpu *gpu = named_gpu(entry, &usable);
        if (!gpu)
            break;
        if (gpu_list_has(visible, gpu))
            return VISIBLE_TWICE;
        visible->gpus[visible->count++] = gpu;
    }
    return visible->count ? VISIBLE_SOME : VISIBLE_NONE;
}
