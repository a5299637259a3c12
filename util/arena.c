#include "util/arena.h"

#include "util/reserve.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef FUZZING /* each allocation gets a chunk of its own, so that the sanitizer sees an overrun */
#define FIRST_CHUNK_BYTES 0
#define LARGEST_CHUNK_BYTES 0
#else
#define FIRST_CHUNK_BYTES (8 * KIB) /* a module may hold two arenas for each of thousands of functions */
#define LARGEST_CHUNK_BYTES (256 * MIB)
#endif

#define HUGE_BYTES (32 * MIB) /* calloc maps so much afresh, and pages that nobody writes cost nothing */

struct arena_chunk {
    struct arena_chunk *older;
    struct reserve *lender; /* or NULL for malloc */
    size_t bytes;           /* with these fields */
    alignas(max_align_t) char memory[];
};

static _Noreturn void run_out(struct arena *arena)
{
    longjmp(*arena->out_of_memory, ARENA_OUT_OF_MEMORY);
}

/* Chunks double, so that a small job stays small and a large one makes few calls. */
static void add_chunk(struct arena *arena, size_t wanted, bool clears)
{
    size_t usual = arena->chunks ? MIN(2 * arena->chunks->bytes, LARGEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;
    size_t bytes = MAX(usual, sizeof(struct arena_chunk) + wanted);
    struct reserve *lender = clears ? NULL : arena->reserve;
    struct arena_chunk *chunk = lender ? reserve_take(lender, &bytes) : NULL;
    if (!chunk)
        lender = NULL, chunk = clears ? calloc(1, bytes) : malloc(bytes);
    if (!chunk)
        run_out(arena);
    *chunk = (struct arena_chunk){arena->chunks, lender, bytes};
    arena->chunks = chunk;
    arena->next = chunk->memory;
    arena->end = (char *)chunk + bytes;
}

void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > PTRDIFF_MAX / 2)
        run_out(arena);
    bytes = align_up(bytes, alignof(max_align_t));
    bool is_clear = false;
    if (UNLIKELY(!arena->chunks || bytes > (size_t)(arena->end - arena->next)))
        add_chunk(arena, bytes, is_clear = bytes >= HUGE_BYTES);
    void *memory = arena->next;
    arena->next += bytes;
    return is_clear ? memory : memset(memory, 0, bytes);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size + 1, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = (size_t)MAX(length, 0) + 1;
    char *text = arena_allocate(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

static void free_chunks(struct arena_chunk *chunk)
{
    while (chunk) {
        struct arena_chunk *older = chunk->older;
        if (chunk->lender)
            reserve_give_back(chunk->lender, chunk, chunk->bytes);
        else
            free(chunk);
        chunk = older;
    }
}

void arena_reset(struct arena *arena)
{
    if (!arena->chunks)
        return;
    free_chunks(arena->chunks->older);
    arena->chunks->older = NULL;
    arena->next = arena->chunks->memory;
}

void arena_free(struct arena *arena)
{
    free_chunks(arena->chunks);
    *arena = (struct arena){arena->out_of_memory, arena->reserve};
}

void arena_grow(struct arena *arena, void *items, uint32_t *capacity, size_t wanted, size_t item_bytes)
{
    size_t grown = MAX(wanted, MAX(2 * (size_t)*capacity, 2));
    if (grown > UINT32_MAX)
        run_out(arena);
    void *old, *moved = arena_allocate(arena, grown, item_bytes);
    memcpy(&old, items, sizeof old);
    if (old)
        memcpy(moved, old, *capacity * item_bytes);
    memcpy(items, &moved, sizeof moved);
    *capacity = grown;
}
