#include "tools/trace/summary.h"

#include "tools/command.h"
#include "tools/json.h"
#include "util/array.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

enum { SHOWN_ROWS = 15, SHOWN_NAME_BYTES = 100, KEPT_STRETCHES = 1 << 16, PERCENT = 100, THOUSAND = 1000 };

struct stretch {
    uint64_t start, end;
};

/* Streams and processes are read in turn, so their work comes out of order, but never by much. The recent stretches are
 * kept so that they can be joined, and the older ones are only summed. */
struct gpu_use {
    unsigned minor;
    char *name;
    bool is_simulated;
    ARRAY(struct stretch) recent;
    uint64_t first_start, summed_until, busy;
};

static void *tree; /* of search.h */
static ARRAY(struct total *) totals;
static ARRAY(struct gpu_use *) gpus;

/* ---- Totals ---- */

static int compare_names(const void *a, const void *b)
{
    const struct total *one = a, *other = b;
    return (int)one->section - (int)other->section ?: strcmp(one->name, other->name);
}

struct total *total_of(enum section section, const char *text)
{
    struct total *total = calloc(1, sizeof *total);
    require_memory(total);
    *total = (struct total){section, json_escape(text)};
    total->name_bytes = strlen(total->name);
    struct total **found = tsearch(total, &tree, compare_names);
    require_memory(found && (*found != total || ARRAY_PUSH(&totals, total)));
    if (*found != total) {
        free(total->name);
        free(total);
    }
    return *found;
}

/* ---- The time in which a GPU had any work ---- */

struct gpu_use *gpu_use_of(unsigned minor, const char *name, bool is_simulated)
{
    ARRAY_FOR_EACH (gpu, &gpus)
        if ((*gpu)->minor == minor && (*gpu)->is_simulated == is_simulated)
            return *gpu;
    struct gpu_use *gpu = calloc(1, sizeof *gpu);
    require_memory(gpu && ARRAY_PUSH(&gpus, gpu));
    *gpu = (struct gpu_use){minor, json_escape(name), is_simulated, .first_start = UINT64_MAX};
    return gpu;
}

static int compare_starts(const void *a, const void *b)
{
    const struct stretch *one = a, *other = b;
    return (one->start > other->start) - (one->start < other->start);
}

static void sum_all_but(struct gpu_use *gpu, size_t kept)
{
    size_t count = gpu->recent.count - kept;
    struct stretch *stretches = gpu->recent.items;
    if (!count)
        return;
    qsort(stretches, gpu->recent.count, sizeof *stretches, compare_starts);
    for (const struct stretch *stretch = stretches; stretch < stretches + count; stretch++) {
        if (stretch->end > gpu->summed_until)
            gpu->busy += stretch->end - MAX(stretch->start, gpu->summed_until);
        gpu->summed_until = MAX(gpu->summed_until, stretch->end);
    }
    memmove(stretches, stretches + count, kept * sizeof *stretches);
    gpu->recent.count = kept;
}

void gpu_was_busy(struct gpu_use *gpu, uint64_t start, uint64_t end)
{
    struct stretch *last = gpu->recent.count ? &gpu->recent.items[gpu->recent.count - 1] : NULL;
    gpu->first_start = MIN(gpu->first_start, start);
    if (last && start >= last->start && start <= last->end) {
        last->end = MAX(last->end, end);
        return;
    }
    require_memory(ARRAY_PUSH(&gpu->recent, (struct stretch){start, end}));
    if (gpu->recent.count == 4 * KEPT_STRETCHES)
        sum_all_but(gpu, KEPT_STRETCHES);
}

/* ---- Printing ---- */

struct time_text {
    char text[sizeof "18446744073.7 ms"];
};

static struct time_text format_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"us", "ms", "s"};
    struct time_text result;
    double value = (double)nanoseconds / THOUSAND;
    size_t unit = 0;
    for (; value >= THOUSAND && unit + 1 < COUNT_OF(units); unit++)
        value /= THOUSAND;
    snprintf(result.text, sizeof result.text, "%.*f %s", value < PERCENT ? 2 : 1, value, units[unit]);
    return result;
}

static int compare_times(const void *a, const void *b)
{
    const struct total *one = *(struct total *const *)a, *other = *(struct total *const *)b;
    return (one->nanoseconds < other->nanoseconds) - (one->nanoseconds > other->nanoseconds)
               ?: compare_names(one, other);
}

static void print_row(const struct total *total, uint64_t section_nanoseconds)
{
    enum { FOLLOWER_MASK = 0xc0, FOLLOWER = 0x80 }; /* of UTF-8 */
    const struct sm_counts *counts = &total->counts;
    int length = (int)MIN(total->name_bytes, SHOWN_NAME_BYTES);
    while ((total->name[length] & FOLLOWER_MASK) == FOLLOWER)
        length--;
    fprintf(stderr, "%12s %5.1f%% %9" PRIu64 " %11s  %.*s%s", format_time(total->nanoseconds).text,
            PERCENT * (double)total->nanoseconds / (double)MAX(section_nanoseconds, 1), total->count,
            format_time(total->nanoseconds / total->count).text, length, total->name, total->name[length] ? "..." : "");
    if (total->bytes)
        fprintf(stderr, ": %s, %.1f GB/s", format_size(total->bytes).text,
                (double)total->bytes / (double)MAX(total->nanoseconds, 1));
    fputc('\n', stderr);
    if (counts->warp_instructions)
        fprintf(stderr,
                "%43s%" PRIu64 " instructions, %" PRIu64 " divergent branches, %" PRIu64 " sectors, %" PRIu64
                " bank conflicts\n",
                "", counts->warp_instructions, counts->divergent_branches, counts->global_sectors,
                counts->bank_conflicts);
}

static void print_section(enum section section, const char *title)
{
    uint64_t nanoseconds = 0, rows = 0, shown = 0;
    ARRAY_FOR_EACH (total, &totals) {
        nanoseconds += (*total)->section == section ? (*total)->nanoseconds : 0;
        rows += (*total)->section == section && (*total)->count;
    }
    if (!rows)
        return;
    fprintf(stderr, "\n%s: %s\n%12s %6s %9s %11s\n", title, format_time(nanoseconds).text, "total", "share", "count",
            "mean");
    ARRAY_FOR_EACH (total, &totals)
        if ((*total)->section == section && (*total)->count && shown++ < SHOWN_ROWS)
            print_row(*total, nanoseconds);
    if (rows > SHOWN_ROWS)
        fprintf(stderr, "%43sand %" PRIu64 " more\n", "", rows - SHOWN_ROWS);
}

static void print_gpu(struct gpu_use *gpu)
{
    sum_all_but(gpu, 0);
    uint64_t length = gpu->summed_until - gpu->first_start;
    if (gpu->busy)
        fprintf(stderr, "\nGPU %u, %s, was idle for %.1f%% of the %s from its first work to its last.\n", gpu->minor,
                gpu->name, PERCENT * (double)(length - gpu->busy) / (double)length, format_time(length).text);
    if (gpu->busy && gpu->is_simulated)
        fputs("It is the software GPU: its counts are exact, but its times are the host's.\n", stderr);
}

static void free_total(void *total)
{
    free(((struct total *)total)->name);
    free(total);
}

void summary_print(void)
{
    if (totals.count)
        qsort(totals.items, totals.count, sizeof(struct total *), compare_times);
    print_section(OF_KERNELS, "Kernels");
    print_section(OF_TRANSFERS, "Copies and fills");
    print_section(OF_WAITS, "Waits");
    print_section(OF_COMPILATION, "Compilation");
    ARRAY_FOR_EACH (gpu, &gpus) {
        print_gpu(*gpu);
        ARRAY_FREE(&(*gpu)->recent);
        free((*gpu)->name);
        free(*gpu);
    }
    tdestroy(tree, free_total);
    tree = NULL;
    ARRAY_FREE(&totals);
    ARRAY_FREE(&gpus);
}
