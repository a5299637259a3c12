#include "libcuda/base/log_history.h"

#include "libcuda/base/lock.h"
#include "util/file.h"
#include "util/list.h"
#include "util/log.h"

#include <stdlib.h>
#include <string.h>

/* Programs size their buffers for the 25,600 bytes that NVIDIA's driver keeps. */
enum { HISTORY_BYTES = 25000, MAX_LINE_BYTES = HISTORY_BYTES / 4 };

static const char gap_line[] = "doorbell: note: earlier lines are left out\n";

static struct lock history_lock = LOCK_OF(RANK_LOG_HISTORY);

/* Whole lines. An iterator counts the bytes that have been logged before it, and may wrap. */
static struct {
    CUlogIterator end;
    size_t bytes;
    char text[HISTORY_BYTES];
} history; /* all zero, so that it takes no memory until something fails */

struct CUlogsCallbackEntry_st {
    struct list link;
    CUlogsCallback function;
    void *data;
};

static struct rwlock callbacks_lock = RWLOCK_OF(RANK_LOG_CALLBACKS);
static struct list callbacks = LIST_EMPTY_VALUE(callbacks);

/* The size of the latest whole lines that fit in `most` bytes. */
static size_t latest_lines(size_t most)
{
    if (most >= history.bytes)
        return history.bytes;
    const char *end = history.text + history.bytes;
    return end - (const char *)memchr(end - most - 1, '\n', most + 1) - 1;
}

static void remember(const char *line)
{
    size_t bytes = strnlen(line, MAX_LINE_BYTES) + 1;
    lock_take(&history_lock);
    if (history.bytes + bytes > HISTORY_BYTES) {
        size_t kept = latest_lines(HISTORY_BYTES / 2);
        memmove(history.text, history.text + history.bytes - kept, kept);
        history.bytes = kept;
    }
    *(char *)mempcpy(history.text + history.bytes, line, bytes - 1) = '\n';
    history.bytes += bytes;
    history.end += bytes;
    lock_give(&history_lock);
}

static void hear(bool is_error, char *line)
{
    static _Thread_local bool in_callback;
    remember(line);
    if (in_callback)
        return;
    in_callback = true;
    rwlock_read(&callbacks_lock);
    LIST_FOR_EACH (callback, &callbacks, struct CUlogsCallbackEntry_st, link)
        callback->function(callback->data, is_error ? CU_LOG_LEVEL_ERROR : CU_LOG_LEVEL_WARNING, line, strlen(line));
    rwlock_give(&callbacks_lock);
    in_callback = false;
}

/* Every call fails in a forked child, and another thread may have been logging. */
static void start_afresh(void)
{
    history_lock = (struct lock)LOCK_OF(RANK_LOG_HISTORY);
    callbacks_lock = (struct rwlock)RWLOCK_OF(RANK_LOG_CALLBACKS);
    history.bytes = 0;
}

__attribute__((constructor)) static void start_listening(void)
{
    pthread_atfork(NULL, NULL, start_afresh);
    log_listener = hear;
}

/* Gives the latest lines that fit, behind a note if they are not all. It needs the lock. */
static bool dump(CUlogIterator *iterator, char *buffer, size_t *bytes)
{
    size_t wanted = history.end - (iterator ? *iterator : 0), room = *bytes - 1;
    bool is_whole = wanted <= MIN(room, history.bytes);
    size_t gap_bytes = is_whole ? 0 : MIN(strlen(gap_line), room);
    size_t given = latest_lines(MIN(wanted, room - gap_bytes));
    *bytes = 0;
    *buffer = 0;
    if (wanted && history.bytes && !given)
        return false;
    *(char *)mempcpy(mempcpy(buffer, gap_line, gap_bytes), history.text + history.bytes - given, given) = 0;
    *bytes = gap_bytes + given;
    if (iterator)
        *iterator = history.end;
    return true;
}

CUresult log_add_callback(CUlogsCallback function, void *data, CUlogsCallbackHandle *handle)
{
    CUlogsCallbackHandle callback = malloc(sizeof *callback);
    if (!callback)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *callback = (struct CUlogsCallbackEntry_st){.function = function, .data = data};
    rwlock_write(&callbacks_lock);
    list_append(&callbacks, &callback->link);
    rwlock_give(&callbacks_lock);
    if (handle)
        *handle = callback;
    return CUDA_SUCCESS;
}

CUresult log_remove_callback(CUlogsCallbackHandle handle)
{
    bool known = false;
    rwlock_write(&callbacks_lock);
    LIST_FOR_EACH (callback, &callbacks, struct CUlogsCallbackEntry_st, link)
        known |= callback == handle;
    if (known) {
        list_remove(&handle->link);
        free(handle);
    }
    rwlock_give(&callbacks_lock);
    return known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUlogIterator log_history_end(void)
{
    lock_take(&history_lock);
    CUlogIterator end = history.end;
    lock_give(&history_lock);
    return end;
}

CUresult log_history_read(CUlogIterator *iterator, char *buffer, size_t *bytes)
{
    lock_take(&history_lock);
    bool fits = dump(iterator, buffer, bytes);
    lock_give(&history_lock);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult log_history_write(CUlogIterator *iterator, const char *path)
{
    char text[HISTORY_BYTES + sizeof gap_line];
    size_t bytes = sizeof text;
    CUlogIterator next = iterator ? *iterator : 0;
    TRY(log_history_read(&next, text, &bytes));
    int failure = file_append(path, text, bytes);
    if (failure)
        return fail(CUDA_ERROR_INVALID_VALUE, "cannot write the log to %s: %s", path, strerror(failure));
    return iterator ? ANSWER(iterator, next) : CUDA_SUCCESS;
}
