/* Memory that is freed all at once. Running out does not return: it jumps to the arena's `out_of_memory`. */
#pragma once

#include "util/macros.h"

#include <setjmp.h>

enum { ARENA_OUT_OF_MEMORY = -1 }; /* what setjmp gives after such a jump */

/* All zero but for the first two fields is empty. */
struct arena {
    jmp_buf *out_of_memory;
    struct reserve *reserve;    /* where it looks for memory first, or NULL */
    struct arena_chunk *chunks; /* the newest first */
    char *next, *end;           /* the free part of the newest chunk */
};

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull, malloc)) void *arena_allocate(struct arena *arena, size_t count, size_t item_bytes);
#define ARENA_NEW(arena, type) ((type *)arena_allocate((arena), 1, sizeof(type)))
#define ARENA_NEW_ARRAY(arena, type, count) ((type *)arena_allocate((arena), (count), sizeof(type)))

/* A copy with a zero byte after it, so it serves for strings too. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
PRINTF_LIKE(2, 3) char *arena_format(struct arena *arena, const char *format, ...);

/* Ends the life of all allocations. Reset keeps the newest chunk for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

/* Ends the life of what was allocated since `mark` was copied from the arena. */
static inline void arena_rewind(struct arena *arena, struct arena mark)
{
    if (arena->chunks == mark.chunks)
        arena->next = mark.next;
}

/* A growable array in an arena. All zero is empty. Growing moves the items; ARRAY_FOR_EACH visits them. */
#define ARENA_ARRAY(type)         \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    } /* NOLINT(bugprone-macro-parentheses) */

#define ARENA_RESERVE(arena, array, wanted)                                                           \
    ((wanted) > (array)->capacity                                                                     \
         ? arena_grow((arena), &(array)->items, &(array)->capacity, (wanted), sizeof *(array)->items) \
         : (void)0)
#define ARENA_PUSH(arena, array, ...)                     \
    do {                                                  \
        __typeof__(*(array)->items) pushed = __VA_ARGS__; \
        ARENA_RESERVE(arena, array, (array)->count + 1);  \
        (array)->items[(array)->count++] = pushed;        \
    } while (0)

/* `items` is the address of the array's pointer. The new items are zero. */
void arena_grow(struct arena *arena, void *items, uint32_t *capacity, size_t wanted, size_t item_bytes);
