#include "libcuda/managed/twin.h"

#include "libcuda/managed/ferry.h"

#include <stdlib.h>
#include <string.h>

_Atomic size_t twin_count;

/* Stores only the bytes that differ, since others may be writing those around them. */
static void pass_changes(volatile char *to, const volatile char *from, char *twin, size_t bytes)
{
    for (size_t line = 0; line < bytes; line += HOST_CACHE_LINE_BYTES) {
        if (!memcmp((const char *)from + line, twin + line, HOST_CACHE_LINE_BYTES))
            continue;
        for (size_t i = line; i < line + HOST_CACHE_LINE_BYTES; i++) {
            char byte = from[i];
            if (byte != twin[i])
                to[i] = twin[i] = byte;
        }
    }
}

static char *host_pages(const struct chunk *chunk)
{
    return (char *)home_of(chunk->region, chunk->range.start);
}

static bool make_twin(struct chunk *chunk)
{
    char *twin = malloc(chunk->range.bytes);
    if (!twin ||
        !ferry_copy(chunk->region->device, (uint64_t)host_pages(chunk), chunk->range.start, chunk->range.bytes)) {
        free(twin);
        return false;
    }
    chunk->twin = memcpy(twin, host_pages(chunk), chunk->range.bytes);
    twin_count++;
    return true;
}

bool twin_fetch(struct chunk *chunk)
{
    if (!chunk->twin)
        return make_twin(chunk);
    for (size_t done = 0; done < chunk->range.bytes; done += FERRY_DECK_BYTES) {
        const char *video = ferry_read(chunk->region->device, chunk->range.start + done);
        if (!video)
            return false;
        pass_changes(host_pages(chunk) + done, video, chunk->twin + done, FERRY_DECK_BYTES);
    }
    return true;
}

bool twin_send(struct chunk *chunk)
{
    for (size_t done = 0; chunk->twin && done < chunk->range.bytes; done += BACKING_PAGE_BYTES) {
        struct kmd_window window;
        if (!memcmp(host_pages(chunk) + done, chunk->twin + done, BACKING_PAGE_BYTES))
            continue;
        if (kmd_window_open(&chunk->video, done, BACKING_PAGE_BYTES, &window) != KMD_OK)
            return false;
        pass_changes(window.cpu, host_pages(chunk) + done, chunk->twin + done, BACKING_PAGE_BYTES);
        kmd_window_flush();
        kmd_window_close(&chunk->video, &window);
    }
    return true;
}

void twin_drop(struct chunk *chunk)
{
    twin_count -= chunk->twin != NULL;
    free(chunk->twin);
    chunk->twin = NULL;
}
