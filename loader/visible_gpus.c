#include "loader/visible_gpus.h"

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
    if (!memcmp(uuid, (uint8_t[KMD_UUID_BYTES]){0}, KMD_UUID_BYTES)) /* the GPU did not tell it */
        return false;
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
static struct kmd_gpu *named_gpu(const char *entry, const struct gpu_list *numbered)
{
    entry += strspn(entry, " \t");
    if (strncmp(entry, UUID_PREFIX, strlen(UUID_PREFIX)) != 0) {
        char *end;
        unsigned long index = strtoul(entry, &end, DECIMAL);
        return end != entry && index < numbered->count ? numbered->gpus[index] : NULL;
    }
    entry += strlen(UUID_PREFIX);
    struct kmd_gpu *found = NULL;
    for (unsigned i = 0; i < numbered->count; i++)
        if (begins_uuid(entry, strcspn(entry, ","), numbered->gpus[i]->uuid)) {
            if (found)
                return NULL;
            found = numbered->gpus[i];
        }
    return found;
}

/* A GPU that did not tell its SMs has as many as another of its model. Gives 0 if there is none. */
static unsigned speed_of(const struct kmd_gpu *gpu, const struct gpu_list *list)
{
    unsigned speed = gpu->sm_count;
    for (unsigned i = 0; i < list->count && !speed; i++)
        if (list->gpus[i]->pci.device_id == gpu->pci.device_id)
            speed = list->gpus[i]->sm_count;
    return speed;
}

/* More SMs count as faster. Equals keep their PCI order. */
static int fastest_first(const void *left, const void *right, void *list)
{
    const struct kmd_gpu *a = *(struct kmd_gpu *const *)left, *b = *(struct kmd_gpu *const *)right;
    return (int)(speed_of(b, list) - speed_of(a, list)) ?: (int)(a - b);
}

/* If one GPU's speed is unknown, all keep their PCI order. */
static void sort_by_speed(struct gpu_list *list)
{
    struct gpu_list unsorted = *list;
    for (unsigned i = 0; i < list->count; i++)
        if (!speed_of(list->gpus[i], list))
            return;
    qsort_r(list->gpus, list->count, sizeof *list->gpus, fastest_first, &unsorted);
}

static void add(struct gpu_list *list, struct kmd_gpu *gpu)
{
    list->gpus[list->count++] = gpu;
}

enum visibility choose_visible(struct kmd_driver *driver, struct gpu_choice *choice)
{
    const char *order = VARIABLE("CUDA_DEVICE_ORDER"), *list = getenv("CUDA_VISIBLE_DEVICES");
    *choice = (struct gpu_choice){0};
    for (struct kmd_gpu *gpu = driver->gpus; gpu < driver->gpus + driver->gpu_count; gpu++)
        if (gpu->obstacle != KMD_WITHHELD)
            add(&choice->numbered, gpu);
    if (!order || !strcmp(order, "FASTEST_FIRST"))
        sort_by_speed(&choice->numbered);
    else if (strcmp(order, "PCI_BUS_ID") != 0)
        return VISIBLE_UNKNOWN_ORDER;

    /* An entry that names no GPU ends the list. */
    struct gpu_list named = list ? (struct gpu_list){0} : choice->numbered;
    for (const char *entry = list; entry; entry = strchr(entry, ','), entry = entry ? entry + 1 : NULL) {
        struct kmd_gpu *gpu = named_gpu(entry, &choice->numbered);
        if (!gpu)
            break;
        if (gpu_list_has(&named, gpu))
            return VISIBLE_TWICE;
        add(&named, gpu);
    }
    for (unsigned i = 0; i < named.count; i++)
        if (!named.gpus[i]->obstacle)
            add(&choice->visible, named.gpus[i]);
    return choice->visible.count ? VISIBLE_SOME : named.count ? VISIBLE_ONLY_SKIPPED : VISIBLE_NONE;
}
