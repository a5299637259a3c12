#include "journal/calls.h"

#include "journal/write.h"
#include "util/variable.h"

#include <string.h>

enum { EPOCH_SHIFT = 32 };

_Atomic unsigned calls_are_watched;

static const struct listener *_Atomic attached, *_Atomic last_attached;
static _Atomic uint32_t round_of_wishes, last_correlation;

static _Thread_local struct {
    unsigned covers;
    bool is_in_listener;
} this_thread __attribute__((tls_model("initial-exec")));

/* ---- Listeners ---- */

bool listener_may_attach(const struct listener *listener)
{
    const struct listener *present = attached;
    return !present || present == listener;
}

static void start_round(bool listens, bool records)
{
    recording = records;
    unsigned round = ++round_of_wishes;
    calls_are_watched =
        (calls_are_watched & WATCHED_BY_LOG) | (listens ? WATCHED_BY_LISTENER | round << WATCHED_ROUND_SHIFT : 0);
}

bool listener_attach(const struct listener *listener, bool wants_records)
{
    const struct listener *present = NULL;
    if (!atomic_compare_exchange_strong(&attached, &present, listener) && present != listener)
        return false;
    last_attached = listener;
    start_round(true, wants_records);
    return true;
}

void listener_detach(const struct listener *listener)
{
    if (attached != listener)
        return;
    start_round(false, false);
    attached = NULL;
}

/* PyTorch makes a dozen such calls for each kernel, and they would bury the others. */
static unsigned wishes_of_tool(struct call_site *site)
{
    static const char *const only_asks[] = {"Get",   "Peek",      "Query",     "IsCapturing", "Current",
                                            "Occup", "SetDevice", "CanAccess", "CaptureMode"};
    for (size_t i = 0; i < COUNT_OF(only_asks); i++)
        if (strstr(site->symbol, only_asks[i]))
            return 0;
    return WISH_NUMBER | WISH_RECORD | WISH_COVER;
}

static const struct listener tool = {wishes_of_tool};
static bool tool_follows_marks;

void calls_start_for_tool(void)
{
    if (!journal_start_for_tool() || !listener_attach(&tool, true))
        return;
    tool_follows_marks = GUARDED_VARIABLE(MARKS_VARIABLE);
    calls_mark_for_tool(false);
}

/* The tool stays attached meanwhile, so that no libcupti takes its place. */
void calls_mark_for_tool(bool records)
{
    if (tool_follows_marks)
        start_round(records && traced, records && traced);
}

void tell_news(const struct news *news)
{
    const struct listener *listener = attached;
    if (!listener || !listener->hears || this_thread.is_in_listener)
        return;
    this_thread.is_in_listener = true;
    listener->hears(news);
    this_thread.is_in_listener = false;
}

/* ---- Calls ---- */

static __attribute__((noinline)) uint64_t ask_listener(struct call_site *site, uint64_t round)
{
    const struct listener *listener = attached;
    unsigned wishes = listener ? listener->wishes(site) : 0;
    if (wishes & WISH_RECORD)
        site->name = journal_name(site->symbol);
    uint64_t known = round << WISH_BITS | wishes;
    site->wishes = known;
    return known;
}

/* A listener's library is never unloaded, so one that has just left can still hear the end of a call. */
static void tell_listener(struct call *call, bool enters)
{
    const struct listener *listener = last_attached;
    this_thread.is_in_listener = true;
    (enters ? listener->enters : listener->leaves)(call);
    this_thread.is_in_listener = false;
}

void call_begins(struct call *call)
{
    unsigned watched = calls_are_watched; /* before the round, which changes first */
    uint64_t round = (uint64_t)journal_epoch << EPOCH_SHIFT | round_of_wishes, known = call->site->wishes;
    if (UNLIKELY(known >> WISH_BITS != round))
        known = ask_listener(call->site, round);
    call->wishes = known % (1 << WISH_BITS);
    if (!call->wishes) {
        if (!(watched & WATCHED_BY_LOG))
            call->site->ignored_in = watched;
        return;
    }
    if (this_thread.is_in_listener)
        call->wishes = WISH_COVER;
    if (this_thread.covers)
        call->wishes &= ~WISH_RECORD;
    this_thread.covers += !!(call->wishes & WISH_COVER);
    call->outer_correlation = this_correlation;
    if (call->wishes & WISH_NUMBER && !this_correlation)
        this_correlation = atomic_fetch_add_explicit(&last_correlation, 1, memory_order_relaxed) + 1;
    call->correlation = this_correlation;
    call->note = 0;
    if (call->wishes & WISH_HEAR)
        tell_listener(call, true);
    if (call->wishes & WISH_RECORD)
        call->start = ticks_now();
}

void call_ends(struct call *call)
{
    uint64_t end = call->wishes & WISH_RECORD ? ticks_now() : 0;
    if (call->wishes & WISH_HEAR)
        tell_listener(call, false);
    if (call->wishes & WISH_RECORD && recording)
        journal_add_call(&(struct call_record){
            {0}, call->correlation, call->site->name, call->result, call->site->tag, call->start, end});
    this_thread.covers -= !!(call->wishes & WISH_COVER);
    this_correlation = call->outer_correlation;
}
