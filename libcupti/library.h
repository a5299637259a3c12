/* What the files of libcupti share. The library is a listener and a reader of the driver's journal. */
#pragma once

#include "journal/table.h"
#include "libcupti/cupti.h"

/* ---- results.c ---- */

/* Makes it the thread's last error, and logs the reason. */
PRINTF_LIKE(2, 3) CUptiResult refuse(CUptiResult result, const char *format, ...);

#define TRY(call)                     \
    do {                              \
        CUptiResult result_ = (call); \
        if (UNLIKELY(result_))        \
            return result_;           \
    } while (0)

#define REFUSE_UNLESS(condition) \
    TRY((condition) ? CUPTI_SUCCESS : refuse(CUPTI_ERROR_INVALID_PARAMETER, "%s needs %s", __func__, #condition))

/* ---- driver.c ---- */

/* Set by the first driver_find that succeeds. */
extern const struct journal_table *_Atomic driver;
MUST_CHECK CUptiResult driver_find(void);

/* Fails too if another profiler has the driver. */
MUST_CHECK CUptiResult driver_claim(void);
bool driver_is_ours(void);

/* Call it after changing what is enabled. */
MUST_CHECK CUptiResult driver_follow_wishes(void);

/* ---- call_names.c ---- */

enum { CALL_IDS = 1024 };

/* A call's number, with its domain above it. It is a site's tag. */
static inline unsigned call_tag(bool is_of_runtime, uint32_t id)
{
    return is_of_runtime * CALL_IDS + id;
}

/* 0 and NULL are none. */
uint32_t call_id_of(const struct call_site *site);
const char *call_name_of(bool is_of_runtime, uint32_t id);

/* ---- callbacks.c and activity.c: their shares of the listener ---- */

bool callbacks_are_wanted(void);
unsigned callback_wishes(const struct call_site *site);
void callback_tell(struct call *call, uint32_t moment);
void callback_tell_news(const struct news *news);
void callbacks_end(void);

bool activities_are_wanted(void);
unsigned activity_wishes(const struct call_site *site);
void activity_enters(const struct call *call);
void activity_leaves(const struct call *call);

/* Whether the kind was enabled at that tick. */
bool activity_was_enabled(CUpti_ActivityKind kind, uint64_t ticks);
extern _Atomic uint32_t thread_id_type;

/* ---- buffers.c ---- */

/* Of a record of that kind, or 0 if there is no such record here. */
size_t activity_bytes(uint32_t kind);

/* Has the journal read into the client's buffers for as long as activities are wanted, and once now. */
MUST_CHECK CUptiResult buffers_keep_filling(void);
void buffers_fill(void);

/* ---- convert.c ---- */

/* Reads the journal and gives each activity to `deliver`. Gives the number of records that the driver has dropped. */
uint64_t convert_records(struct clock_line clock, void (*deliver)(const void *activity));
