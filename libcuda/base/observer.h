/* The tool that watches this process, if there is one: see util/observer.h. Without one, a report costs one test. */
#pragma once

#include "libcuda/base/point.h"
#include "util/observer.h"

/* The second is NULL unless the tool checks the program. */
extern const struct observer *code_observer, *observer;

/* Call it once, before anything is allocated. */
void observer_find(void);

/* The arguments are evaluated only if there is an observer. */
#define OBSERVE(event, ...) (UNLIKELY(observer) ? observer->event(__VA_ARGS__) : (void)0)

static inline struct observed_point observed_point(struct point point)
{
    return (struct observed_point){point.timeline, point.value};
}

/* Keeps the reason of a failure, so that it can go with the refusal of this thread's call. */
void observer_note_reason(const char *reason);
void observer_tell_refusal(const char *symbol, const char *result);
