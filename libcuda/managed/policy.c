#include "libcuda/managed/policy.h"

#include "libcuda/base/clock.h"
#include "libcuda/memory/advice.h"

enum {
    FIRST_WAIT = 2, /* uses */
    WAIT_GROWTH = 4,
    WAIT_AFTER_TWO_VAIN_MOVES = FIRST_WAIT * WAIT_GROWTH * WAIT_GROWTH,
    LONGEST_WAIT = 1024,

    /* How long a kernel reads a region is not known. A stay that is shorter than this cannot have paid for its moves,
     * even if the kernels did nothing else. */
    LEAST_USES = 4,
    LEAST_STAY_NS = 1000000,
    STAY_BYTES_PER_NS = 100,

    LESSONS = 13,
};

#define NEVER UINT64_MAX

/* A program that allocates, uses and frees a buffer again and again is known by the size. */
static struct lesson {
    uint64_t bytes, wait;
} lessons[LESSONS];

static struct lesson *lesson_for(const struct region *region)
{
    return &lessons[region->node.range.bytes / BACKING_PAGE_BYTES % LESSONS];
}

static uint64_t grown(uint64_t wait)
{
    return MIN(wait * WAIT_GROWTH, LONGEST_WAIT);
}

static uint64_t wait_after_stay(const struct chunk *chunk)
{
    const struct region *region = chunk->region;
    bool has_paid = region->uses - chunk->left_at >= LEAST_USES &&
                    now_ns() - chunk->left_at_ns >= LEAST_STAY_NS + region->node.range.bytes / STAY_BYTES_PER_NS;
    return chunk->is_contended ? LONGEST_WAIT : has_paid ? 1 : grown(chunk->wait);
}

static void set_wait(struct chunk *chunk, uint64_t wait)
{
    struct region *region = chunk->region;
    chunk->wait = wait;
    chunk->due = region->uses + wait;
    region->due = MIN(region->due, chunk->due);
}

void policy_begin(struct region *region)
{
    const struct lesson *lesson = lesson_for(region);
    region->due = NEVER;
    FOR_EACH_CHUNK (chunk, region)
        set_wait(chunk, lesson->bytes == region->node.range.bytes ? lesson->wait : FIRST_WAIT);
}

void policy_end(const struct region *region)
{
    const struct chunk *first = region->chunks;
    if (region->is_split)
        *lesson_for(region) = (struct lesson){region->node.range.bytes,
                                              MAX(first->is_away ? wait_after_stay(first) : first->wait, FIRST_WAIT)};
}

static bool overlaps(const struct chunk *chunk, struct range range)
{
    return chunk->range.start < range_end(range) && range.start < range_end(chunk->range);
}

/* A chunk that the host has touched during a kernel would be stranded again. */
bool policy_ask_for(struct region *region, struct range range)
{
    bool has_some = false;
    FOR_EACH_CHUNK (chunk, region)
        if (overlaps(chunk, range) && !chunk->is_away && !chunk->is_contended)
            has_some = chunk->is_asked_for = true;
    if (has_some)
        region->due = 0;
    return has_some;
}

static bool is_due(const struct chunk *chunk)
{
    return chunk->is_asked_for || chunk->due <= chunk->region->uses;
}

/* Advice starts at pages of 4 KiB and ends with the allocation, so the chunk's first page speaks for it. */
static bool is_wanted(const struct chunk *chunk)
{
    if (!is_due(chunk) || chunk->is_asked_for)
        return chunk->is_asked_for;
    struct advice advice = advice_in_common((struct range){chunk->range.start, 1});
    bool host_has_a_claim = advice.preferred.type || advice.accessed_by & ADVICE_CPU_BIT;
    return advice.preferred.type == CU_MEM_LOCATION_TYPE_DEVICE || !host_has_a_claim;
}

void policy_send(struct region *region, bool may_move)
{
    bool wants_any = false;
    FOR_EACH_CHUNK (chunk, region)
        wants_any |= !chunk->is_away && is_wanted(chunk);
    if (may_move && wants_any && !region->stays_for_good && !region->is_shared_with_child)
        region_send(region, is_wanted);

    region->due = NEVER;
    region->tries = 0;
    FOR_EACH_CHUNK (chunk, region) {
        if (chunk->is_away && chunk->due != NEVER) {
            chunk->due = NEVER;
            chunk->left_at = region->uses;
            chunk->left_at_ns = now_ns();
            chunk->is_contended = false;
        } else if (!chunk->is_away && is_due(chunk)) {
            set_wait(chunk, grown(chunk->wait));
        }
        chunk->is_asked_for = false;
        region->due = MIN(region->due, chunk->due);
    }
}

/* A program that prefetches before each listener would have it go back and forth. */
void policy_note_listener(struct chunk *chunk)
{
    chunk->is_contended |= chunk->wait >= WAIT_AFTER_TWO_VAIN_MOVES;
}

bool policy_recall(struct chunk *chunk)
{
    uint64_t wait = wait_after_stay(chunk);
    if (!chunk_bring_home(chunk))
        return false;
    set_wait(chunk, wait);
    return true;
}

bool policy_recall_all(struct range range, bool only_stranded)
{
    bool is_all_home = true;
    FOR_EACH_REGION (region)
        FOR_EACH_CHUNK (chunk, region)
            if ((only_stranded ? chunk->is_stranded : chunk->is_away) && overlaps(chunk, range))
                is_all_home &= policy_recall(chunk);
    return is_all_home;
}
