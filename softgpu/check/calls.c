/* Tells a call that fails through misuse from a question whose answer is no. */
#include "softgpu/check/process.h"

#include <stdlib.h>
#include <string.h>

/* Calls that do something. Those that ask, configure or load are how libraries probe. */
static const char *const deeds[] = {"Free",       "Memcpy",      "Memset",     "Launch",     "Destroy",
                                    "Unregister", "Unmap",       "MemRelease", "Unload",     "EventRecord",
                                    "WaitEvent",  "Synchronize", "Capture",    "ElapsedTime"};
static const char *const mistakes[] = {"INVALID_VALUE",   "INVALID_HANDLE", "OUT_OF_RESOURCES", "TOO_LARGE",
                                       "INVALID_CLUSTER", "NOT_REGISTERED", "STREAM_CAPTURE",   "ILLEGAL_STATE"};
static const char *const questions[] = {"IsCapturing", "CaptureInfo", "Occupancy"};

static bool contains_any(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, words[i]))
            return true;
    return false;
}

void call_refused(const char *symbol, const char *result, const char *reason)
{
    if (!contains_any(symbol, deeds, COUNT_OF(deeds)) || contains_any(symbol, questions, COUNT_OF(questions)) ||
        !contains_any(result, mistakes, COUNT_OF(mistakes)))
        return;
    const struct stack *stack = stack_capture();
    if (!report_is_wanted(FINDING_MISUSE, stack_is_of_library(stack)) ||
        !report_is_new(FINDING_MISUSE, (uintptr_t)stack, (uintptr_t)result))
        return;
    struct report report;
    report_begin(&report, FINDING_MISUSE, "%s returns %s%s%s", symbol, result, *reason ? ": " : "", reason);
    report_add_stack(&report, stack);
    streams_catch_up();
    const char *number = strstr(reason, "0x");
    uint64_t address = number ? strtoull(number, NULL, 0) : 0;
    if (region_around(address))
        region_print(report.text, address);
    report_end(&report);
}
