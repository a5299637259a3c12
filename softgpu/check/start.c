/* Answers the driver's search for an observer. */
#include "softgpu/check/process.h"
#include "util/log.h"
#include "util/variable.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

bool check_is_on;
struct check_options check_options;
const struct symbols *symbols;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct observer observer = {code_placed, code_removed, .runs_grids = true, .code_is_internal = code_is_internal,
                                   .refused = call_refused};
static pid_t checked_process;

void check_lock(void)
{
    pthread_mutex_lock(&lock);
}

void check_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

_Noreturn static void give_up(const char *why)
{
    fprintf(stderr, "doorbell check: %s\n", why);
    abort();
}

void check_require_memory(bool is_there)
{
    if (!is_there)
        give_up("the host has no memory left for the checker; try a smaller input");
}

void *check_allocate(size_t bytes)
{
    void *memory = calloc(1, MAX(bytes, 1));
    check_require_memory(memory);
    return memory;
}

static const struct symbols *load_symbols(void)
{
    Dl_info own;
    char path[PATH_MAX];
    if (!dladdr(&observer, &own))
        return NULL;
    int folder_length = (int)(basename(own.dli_fname) - own.dli_fname);
    snprintf(path, sizeof path, "%.*s%s", folder_length, own.dli_fname, SYMBOLS_LIBRARY);
    void *library = dlopen(path, RTLD_NOW);
    return library ? dlsym(library, SYMBOLS_TABLE) : NULL;
}

static void start(void)
{
    const char *fifo = GUARDED_VARIABLE(CHECK_VARIABLE);
    if (!(symbols = load_symbols())) {
        const char *why = dlerror() ?: "cannot load " SYMBOLS_LIBRARY;
        if (fifo)
            give_up(why);
        log_note("software GPU: faults will have no source lines: %s", why);
    }
    if (!fifo)
        return;
    check_options =
        (struct check_options){strdup(fifo), variable_is_on(CHECK_STRICT_VARIABLE),
                               variable_is_on(CHECK_LEAKS_VARIABLE), variable_is_on(CHECK_LIBRARIES_VARIABLE)};
    check_require_memory(check_options.fifo);
    regions_observe(&observer);
    streams_observe(&observer);
    signals_take();
    checked_process = getpid();
    check_is_on = observer.checks = true;
}

const struct observer *doorbell_observer(void);
EXPORT const struct observer *doorbell_observer(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return symbols ? &observer : NULL;
}

/* A preloaded library ends after the program's own handlers and destructors. */
__attribute__((destructor)) static void report_leaks_at_exit(void)
{
    if (check_options.finds_leaks && checked_process == getpid())
        regions_report_leaks(NULL, "at exit");
}
