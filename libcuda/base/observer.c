#include "libcuda/base/observer.h"

#include <dlfcn.h>
#include <stdio.h>

enum { REASON_BYTES = 256 };

const struct observer *code_observer, *observer;

static _Thread_local char last_reason[REASON_BYTES];

void observer_find(void)
{
    const struct observer *(*ask)(void) = dlsym(RTLD_DEFAULT, OBSERVER_SYMBOL);
    if (!ask) {
        dlerror(); /* the program would take it for its own */
        return;
    }
    code_observer = ask();
    observer = code_observer && code_observer->checks ? code_observer : NULL;
}

void observer_note_reason(const char *reason)
{
    snprintf(last_reason, sizeof last_reason, "%s", reason);
}

void observer_tell_refusal(const char *symbol, const char *result)
{
    observer->refused(symbol, result, last_reason);
    last_reason[0] = '\0';
}
