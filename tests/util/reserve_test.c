/* An arena on a reserve: its memory is clear and apart from the rest, also past what the reserve can give. */
#include "tests/support/check.h"
#include "util/arena.h"
#include "util/reserve.h"

#include <string.h>

enum { BLOCKS = 24, ROUNDS = 2 };

static size_t size_of(unsigned block)
{
    return ((size_t)1 << block) + block;
}

static void fill_and_check(struct arena *arena)
{
    char *blocks[BLOCKS];
    for (unsigned i = 0; i < BLOCKS; i++) {
        blocks[i] = arena_allocate(arena, size_of(i), 1);
        CHECK(!blocks[i][0] && !memcmp(blocks[i], blocks[i] + 1, size_of(i) - 1));
        memset(blocks[i], (int)i + 1, size_of(i));
    }
    for (unsigned i = 0; i < BLOCKS; i++)
        CHECK(blocks[i][0] == (char)(i + 1) && !memcmp(blocks[i], blocks[i] + 1, size_of(i) - 1));
}

int main(void)
{
    struct reserve reserve;
    reserve_open(&reserve);
    struct arena arena = {NULL, &reserve};
    for (unsigned round = 0; round < ROUNDS; round++) {
        fill_and_check(&arena);
        arena_free(&arena);
    }
    size_t bytes = GIB;
    CHECK(!reserve_take(&reserve, &bytes) && bytes == GIB);
    reserve_close(&reserve);
    return check_summary();
}
