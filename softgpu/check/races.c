#include "softgpu/check/races.h"

bool race_lanes_have_met(const struct watched_warp *watch, touch earlier, unsigned lane)
{
    return earlier.lane == LANE_SEVERAL || earlier.time <= watch->lane_times[lane][earlier.lane];
}

static bool stores_what_is_there(const struct visit *visit, unsigned word, unsigned bytes)
{
    if (!visit->data)
        return false;
    unsigned first = __builtin_ctz(visit->now.bytes);
    uint32_t value = visit->data[word].lane[visit->now.lane];
    FOR_EACH_BIT (byte, bytes)
        if (visit->memory[word * WORD_BYTES + byte - first] != (uint8_t)(value >> (byte - first) * UINT8_WIDTH))
            return false;
    return true;
}

static bool are_compatible(const struct visit *visit, touch earlier, bool wrote)
{
    enum manner theirs = earlier.manner, mine = visit->now.manner;
    const struct watched_warp *watch = visit->watch;
    if (MIN(theirs, mine) >= (is_of_cluster(visit, earlier) ? MANNER_BLOCK : MANNER_DEVICE))
        return true;
    if (wrote != visit->writes && (wrote ? theirs : mine) >= MANNER_SWAP)
        return true;
    if (wrote && !visit->writes && theirs == MANNER_COMMON)
        return true;

    /* A flag is reset by whoever has seen it, and a copy may poll or set one. */
    bool has_observed = watch->known[watch->cluster->clock_words - 1];
    return (wrote && theirs == MANNER_FLAG) || (theirs >= MANNER_DEVICE && !visit->is_shared && has_observed) ||
           (mine >= MANNER_DEVICE && operation_at(earlier.operation)->kind != OPERATION_KERNEL &&
            (!visit->writes || !wrote));
}

void report_add_touch(struct report *report, touch earlier, bool is_write)
{
    const struct operation *operation = operation_at(earlier.operation);
    fprintf(report->text, "  the other %s is ", is_write ? "write" : "read");
    if (operation->kind != OPERATION_KERNEL) {
        operation_print(report->text, operation);
        report_add_stack(report, operation->stack);
        return;
    }
    report_add_thread(report, operation, earlier.block, earlier.warp, earlier.lane);
    report_add_code(report, site_address(earlier.site));
    if (report->kind == FINDING_STREAM_RACE) {
        fputs("  in ", report->text);
        operation_print(report->text, operation);
        stack_print(report->text, operation->stack);
    }
}

static enum finding_kind kind_of(const struct visit *visit, touch earlier, bool wrote)
{
    if (earlier.operation != visit->now.operation)
        return FINDING_STREAM_RACE;
    if (earlier.is_pending && wrote != visit->writes)
        return FINDING_MISSING_WAIT;
    return is_of_warp(visit, earlier) ? FINDING_WARP_RACE
           : visit->is_shared         ? FINDING_SHARED_RACE
                                      : FINDING_GLOBAL_RACE;
}

bool race_judge(const struct visit *visit, unsigned word, touch earlier, bool wrote)
{
    enum finding_kind kind = kind_of(visit, earlier, wrote);
    if (kind != FINDING_MISSING_WAIT && are_compatible(visit, earlier, wrote))
        return false;
    if (wrote && stores_what_is_there(visit, word, earlier.bytes & visit->now.bytes))
        return true;

    const char *rival = kind == FINDING_MISSING_WAIT        ? "comes before the wait for an asynchronous"
                        : kind == FINDING_STREAM_RACE       ? "has no order with another stream's"
                        : kind == FINDING_WARP_RACE         ? "has no order with another lane's"
                        : earlier.block == visit->now.block ? "has no order with another warp's"
                                                            : "has no order with another block's";
    uint64_t address = visit->address + word * WORD_BYTES;
    uint64_t other = earlier.site ? site_address(earlier.site) : (uintptr_t)operation_at(earlier.operation)->stack;
    struct report report;
    if (!report_in_thread(&report, visit->warp, visit->now.lane, kind, other, "a %s of %s memory at %#lx %s %s",
                          visit->writes ? "write" : "read", visit->is_shared ? "shared" : "global", address, rival,
                          wrote ? "write" : "read"))
        return false;
    if (kind == FINDING_STREAM_RACE) {
        fputs("  in ", report.text);
        operation_print(report.text, operation_at(visit->now.operation));
        stack_print(report.text, operation_at(visit->now.operation)->stack);
    }
    report_add_touch(&report, earlier, wrote);
    if (!visit->is_shared)
        region_print(report.text, address);
    report_end(&report);
    return false;
}
