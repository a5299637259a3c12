#include "libcudart/registry.h"
#include "util/variable.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DRIVER_NAME "libcuda.so.1"

enum { SYMBOL_BYTES = 128 };

atomic_bool driver_started;
_Atomic cudaError_t driver_start_error;

static void first_call_begins(struct call *call);

static const _Atomic unsigned never_watched, not_yet_known = WATCHED_BY_LISTENER;
static const struct journal_table no_journal = {.call_begins = first_call_begins};
const struct journal_table *_Atomic driver_journal = &no_journal;
const _Atomic unsigned *_Atomic runtime_is_watched = &not_yet_known;

static pthread_once_t open_once = PTHREAD_ONCE_INIT, start_once = PTHREAD_ONCE_INIT;
static void *library;
static const char *library_path;
static int library_version;
static cudaError_t open_error;

static void *open_beside_runtime(void)
{
    Dl_info self;
    const char *slash = dladdr(&library, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (!slash)
        return NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/" DRIVER_NAME, (int)(slash - self.dli_fname), self.dli_fname);
    return dlopen(path, RTLD_LAZY);
}

/* A driver that is already in the process comes first: objects of two drivers cannot be mixed. */
static cudaError_t find_library(void)
{
    library = dlopen(DRIVER_NAME, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        library = open_beside_runtime();
    if (!library)
        library = dlopen(DRIVER_NAME, RTLD_LAZY);
    if (!library) {
        log_error("no CUDA driver: %s. Put " DRIVER_NAME " beside libcudart.so.%d or on LD_LIBRARY_PATH, or start the "
                  "program with `doorbell run`",
                  dlerror(), RUNTIME_MAJOR);
        return cudaErrorInsufficientDriver;
    }
    struct link_map *map;
    library_path = dlinfo(library, RTLD_DI_LINKMAP, &map) ? DRIVER_NAME : map->l_name;
    return cudaSuccess;
}

static cudaError_t read_version(void)
{
    __typeof__(&cuDriverGetVersion) get_version = dlsym(library, "cuDriverGetVersion");
    if (!get_version) {
        log_error("%s is not a CUDA driver: it has no cuDriverGetVersion. Remove it from the library path",
                  library_path);
        return cudaErrorInsufficientDriver;
    }
    int version = 0;
    CUresult result = get_version(&version);
    if (result == CUDA_ERROR_STUB_LIBRARY) {
        log_error("%s is the toolkit's stub, which serves only for linking. Take its folder out of LD_LIBRARY_PATH and "
                  "the program's run path",
                  library_path);
        return cudaErrorStubLibrary;
    }
    library_version = result ? 0 : version;
    return cudaSuccess;
}

static void open_driver(void)
{
    open_error = find_library();
    if (!open_error)
        open_error = read_version();
}

/* Only the majors are compared: a runtime works on every driver of its own major release. */
static cudaError_t check_version(void)
{
    if (cuda_major(library_version) >= RUNTIME_MAJOR)
        return cudaSuccess;
    const char *forced = VARIABLE("DOORBELL_DRIVER_VERSION");
    log_error("the driver is too old: this program's runtime is CUDA %d and needs driver API %d.0 or later, but %s "
              "offers %u.%u. %s, or build the program with an older toolkit",
              RUNTIME_MAJOR, RUNTIME_MAJOR, library_path, cuda_major(library_version), cuda_minor(library_version),
              forced ? "Unset DOORBELL_DRIVER_VERSION (doorbell run --driver-version)" : "Install a newer driver");
    return cudaErrorInsufficientDriver;
}

static void find_journal(void)
{
    const void *table;
    __typeof__(&cuGetExportTable) get_table = dlsym(library, "cuGetExportTable");
    if (get_table && !get_table(&table, &(CUuuid){JOURNAL_UUID})) {
        driver_journal = table;
        runtime_is_watched = driver_journal->calls_are_watched;
    }
}

/* A profiler wants to hear of the very first call, which comes before the driver starts. */
static void first_call_begins(struct call *call)
{
    atomic_compare_exchange_strong(&runtime_is_watched, &(const _Atomic unsigned *){&not_yet_known}, &never_watched);
    void *loaded = dlopen(DRIVER_NAME, RTLD_LAZY | RTLD_NOLOAD);
    if (loaded || getenv(JOURNAL_VARIABLE)) {
        pthread_once(&open_once, open_driver);
        if (!open_error)
            find_journal();
    }
    if (loaded)
        dlclose(loaded);
    call->wishes = 0;
    if (driver_journal != &no_journal)
        driver_journal->call_begins(call);
}

static void start_driver(void)
{
    pthread_once(&open_once, open_driver);
    cudaError_t error = open_error ? open_error : check_version();
    if (!error)
        error = record_result(DRIVER(cuInit)(0));
    if (!error)
        registry_keep_at_exit();
    if (!open_error && driver_journal == &no_journal)
        find_journal();
    driver_start_error = error;
    driver_started = !error;
}

cudaError_t driver_start_slowly(void)
{
    pthread_once(&start_once, start_driver);
    return record_error(driver_start_error);
}

static CUresult missing_function(void)
{
    return CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER;
}

static void *find_variant(const char *symbol, const char *suffix)
{
    char name[SYMBOL_BYTES];
    snprintf(name, sizeof name, "%s%s", symbol, suffix);
    return dlsym(library, name);
}

void *driver_find_function(const char *symbol)
{
    static const char *const suffixes[] = {"_ptsz", "_ptds"};
    void *function = NULL;
    for (size_t i = 0; this_thread.per_thread_stream && !function && i < COUNT_OF(suffixes); i++)
        function = find_variant(symbol, suffixes[i]);
    if (!function)
        function = dlsym(library, symbol);
    if (function)
        return function;
    log_error("%s has no %s. Install a newer driver", library_path, symbol);
    return missing_function;
}

bool driver_has_version(int version)
{
    return library_version >= version;
}

int runtime_version(void)
{
    if (CUDART_VERSION < 13000 || !VARIABLE("DOORBELL_DRIVER_VERSION"))
        return CUDART_VERSION;
    pthread_once(&open_once, open_driver);
    return cuda_major(library_version) == RUNTIME_MAJOR ? MIN(library_version, CUDART_VERSION) : CUDART_VERSION;
}

/* This does not initialise the driver, so a process may ask and then fork. */
cudaError_t cudaDriverGetVersion(int *version)
{
    NEED(version);
    pthread_once(&open_once, open_driver);
    *version = library_version;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    NEED(version);
    *version = runtime_version();
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags, enum cudaDriverEntryPointQueryResult *status)
{
    if (flags == cudaEnableDefault && this_thread.per_thread_stream)
        flags = cudaEnablePerThreadDefaultStream;
    return CALL(cuGetProcAddress, name, function, (int)version, flags, (CUdriverProcAddressQueryResult *)status);
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *status)
{
    TRY(driver_start());
    return cudaGetDriverEntryPointByVersion(name, function, MIN(CUDART_VERSION, library_version), flags, status);
}
