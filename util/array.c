#include "util/array.h"

#include <string.h>

enum { FIRST_CAPACITY = 4 };

bool array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_bytes)
{
    if (wanted <= *capacity)
        return true;
    size_t grown_capacity = MAX(wanted, MAX(2 * *capacity, FIRST_CAPACITY));
    void *old;
    memcpy(&old, items, sizeof old);
    void *grown = reallocarray(old, grown_capacity, item_bytes);
    if (!grown)
        return false;
    memcpy(items, &grown, sizeof grown);
    *capacity = grown_capacity;
    return true;
}
