/* A growable array on the heap. All zero is empty. */
#pragma once

#include "util/macros.h"

#include <stdlib.h>

#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    } /* NOLINT(bugprone-macro-parentheses) */

/* These two give false, and change nothing, when memory runs out. */
#define ARRAY_RESERVE(array, wanted) \
    array_reserve(&(array)->items, &(array)->capacity, (wanted), sizeof *(array)->items)
#define ARRAY_PUSH(array, ...) \
    (ARRAY_RESERVE(array, (array)->count + 1) ? ((array)->items[(array)->count++] = (__VA_ARGS__), true) : false)

/* Removes an item by moving the last one into its place. */
#define ARRAY_SWAP_REMOVE(array, index) \
    ((array)->items[index] = (array)->items[(array)->count - 1], (void)(array)->count--)
#define ARRAY_FREE(array) (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))
#define ARRAY_FOR_EACH(item, array)                                                                                \
    for (__typeof__ (&*(array)->items)(item) = (array)->items; (item) && (item) < (array)->items + (array)->count; \
         (item)++)

/* `items` is the address of the array's pointer. */
MUST_CHECK bool array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_bytes);
