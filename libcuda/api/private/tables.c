/* cuGetExportTable, the tables, and those of their functions that take a few lines. */
#include "libcuda/api/private/tables.h"

#include "libcuda/api.h"
#include "libcuda/api/selftest/selftest.h"
#include "libcuda/stream/stream.h"
#include "util/log.h"
#include "util/variable.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { SPARE_SLOTS = 32, UUID_TEXT_BYTES = sizeof "01234567-0123-0123-0123-0123456789ab" };

/* Every slot that is not known holds this. One function serves them all, so the caller's address identifies the use. */
static CUresult unknown_slot(void)
{
    Dl_info caller = {"an unknown library"};
    char *from = __builtin_return_address(0);
    dladdr(from, &caller);
    return fail(CUDA_ERROR_NOT_SUPPORTED, "%s+%#tx called a private driver function that Doorbell does not know",
                caller.dli_fname, from - (char *)caller.dli_fbase);
}

static CUresult load_module(CUmodule *module, const void *fatbin_wrapper)
{
    return api_cuModuleLoadData(module, fatbin_wrapper);
}

/* The runtime learns the handle before it retains the context, to recognise it later. */
static CUresult get_primary_context(CUcontext *handle, CUdevice ordinal)
{
    struct device *device;
    TRY(device_from_ordinal(ordinal, &device));
    *handle = context_handle(context_primary(device));
    return *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* NVIDIA's driver loads its compiler libraries here. Ours is linked in. */
static CUresult load_compilers(void)
{
    return CUDA_SUCCESS;
}

/* The runtime names the two versions, but neither the library nor the remedy. */
static void explain_old_driver(void)
{
    Dl_info self = {"libcuda"};
    dladdr((void *)explain_old_driver, &self);
    log_error("%s is too old for this program's runtime. %s, or build the program with an older toolkit",
              self.dli_fname,
              VARIABLE("DOORBELL_DRIVER_VERSION") ? "Unset DOORBELL_DRIVER_VERSION (doorbell run --driver-version)"
                                                  : "Update Doorbell");
}

/* The runtime explains the failures that it finds itself through the driver's log. */
PRINTF_LIKE(3, 0)
static void log_for_runtime(const char *component, CUlogLevel level, const char *format, va_list arguments)
{
    char *text;
    if (!log_enabled() || vasprintf(&text, format, arguments) < 0)
        return;
    (level == CU_LOG_LEVEL_ERROR ? log_error : log_note)("%s runtime: %s", component, text);
    if (strstr(text, "Insufficient driver") == text)
        explain_old_driver();
    free(text);
}

/* Newer runtimes switch the log off while they ask for attributes that the driver may not know. */
static void switch_log(bool on)
{
    log_muted = !on;
}

/* Tells a profiler that a module was registered or unregistered. There is no profiler. */
static void notify_tools(void)
{
}

/* One flag for each runtime function, or kind of event, that a profiler wants to hear of. All stay 0. */
static void get_call_subscriptions(uint32_t **flags, size_t *count)
{
    enum { RUNTIME_FUNCTIONS = 1024 };
    static uint32_t subscriptions[RUNTIME_FUNCTIONS];
    *flags = subscriptions;
    *count = COUNT_OF(subscriptions);
}

static void get_event_subscriptions(uint32_t **flags, size_t *count)
{
    enum { RUNTIME_EVENTS = 14 };
    static uint32_t subscriptions[RUNTIME_EVENTS + SPARE_SLOTS];
    *flags = subscriptions;
    *count = RUNTIME_EVENTS;
}

/* Asks whether a context stands for a green context, and for which. */
static CUresult get_green_context(CUcontext handle, uint32_t *is_green, void **green)
{
    *is_green = green_of_handle(handle) != NULL;
    if (*is_green && green)
        *green = handle;
    return CUDA_SUCCESS;
}

/* A flag that the runtime reads once at start-up, and that NVIDIA's driver has only been seen to leave clear. */
static uint32_t get_start_up_flag(void)
{
    return 0;
}

static CUresult get_current_context(CUcontext *handle)
{
    *handle = handle_within(current_context, current_green);
    return CUDA_SUCCESS;
}

/* cuBLAS keys its caches and workspaces by these identities. No context has the number 0. */
static CUresult get_context_id(CUcontext handle, uint64_t *id)
{
    *id = context_of_handle(handle) ? context_of_handle(handle)->id : 0;
    return CUDA_SUCCESS;
}

static CUresult get_stream_object(UNUSED CUcontext context, CUstream handle, struct stream **stream, bool per_thread)
{
    return stream_from_handle(handle ? handle : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY, stream);
}

static CUresult get_stream_id(UNUSED CUcontext context, const struct stream *stream, uint64_t *id)
{
    *id = stream->id;
    return CUDA_SUCCESS;
}

/* NVIDIA's driver too has this data for some GPUs only, and cuBLASLt goes on without it. */
static CUresult get_chip_data(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* cuFFT finds its kernels so. Gives how many there were, or -1. */
static int visit_functions(UNUSED CUcontext context, CUmodule module,
                           void (*visit)(void *data, CUfunction function, CUmodule module), void *data)
{
    unsigned count;
    if (api_cuModuleGetFunctionCount(&count, module))
        return -1;
    CUfunction *functions = calloc(count + 1, sizeof *functions);
    bool listed = functions && !api_cuModuleEnumerateFunctions(functions, count, module);
    for (unsigned i = 0; listed && i < count; i++)
        visit(data, functions[i], module);
    free(functions);
    return listed ? (int)count : -1;
}

static CUresult answer_handshake(uint32_t runtime_version, uint64_t seconds, uint8_t answer[DIGEST_BYTES]);

/* A table starts with its size in bytes. Its lengths are those of release 580. A client that trusts the driver's
 * version and not that size finds spare slots behind the end, and so gets an error, not a jump to nowhere. */
#pragma GCC diagnostic ignored "-Woverride-init"
#define TABLE(name, slots, ...)                              \
    static const void *const name[(slots) + SPARE_SLOTS] = { \
        (void *)((slots) * sizeof(void *)), [1 ...(slots) + SPARE_SLOTS - 1] = unknown_slot, __VA_ARGS__}

TABLE(runtime_table,
      13, [1] = load_module, [2] = get_primary_context, [6] = load_module, [7] = notify_tools, [12] = load_compilers);
TABLE(subscription_table, 7, [2] = get_call_subscriptions, [6] = get_event_subscriptions);
TABLE(log_table, 3, [1] = log_for_runtime, [2] = switch_log);
TABLE(thread_table, 3, [2] = get_current_context);
TABLE(context_kind_table, 15, [2] = get_green_context, [3] = get_start_up_flag);
TABLE(handshake_table, 3, [1] = answer_handshake);
TABLE(context_table, 93, [4] = get_context_id, [39] = get_stream_id, [51] = get_stream_object);
TABLE(chip_table, 17, [4] = get_chip_data);
TABLE(cache_table, 7, [1] = compiler_cache_open, [2] = compiler_cache_free, [3] = compiler_cache_load,
      [4] = compiler_cache_store, [6] = compiler_cache_free);
TABLE(module_table, 99, [7] = visit_functions);

/* This one has no size. */
static const void *const storage_table[SPARE_SLOTS] = {
    [0 ... SPARE_SLOTS - 1] = unknown_slot, [0] = storage_put, storage_remove, storage_get};

static CUresult answer_handshake(uint32_t runtime_version, uint64_t seconds, uint8_t answer[DIGEST_BYTES])
{
    const struct handshake_tables tables = {runtime_table, handshake_table, answer_handshake};
    return handshake_answer(&tables, runtime_version, seconds, answer);
}

/* A table that is NULL here is known, and its clients do without it. */
static const struct {
    const char *uuid;
    const void *table;
} tables[] = {
    {"6bd5fb6c-5bf4-e74a-8987-d93912fd9df9", runtime_table},
    {"a094798c-2e74-2e74-93f2-0800200c0a66", subscription_table},
    {"42d85a81-23f6-cb47-8298-f6e78a3aecdc", thread_table},
    {"c693336e-1121-df11-a8c3-68f355d89593", storage_table},
    {"263e8860-7cd2-6143-92f6-bbd5006dfa7e", context_kind_table},
    {"d4082055-bde6-704b-8d34-ba123c66e1f2", handshake_table},
    {"21318c60-9714-3248-8ca6-41ff7324c8f2", context_table},
    {"6e163fbe-b958-444d-835c-e182aff1991e", module_table},
    {"1734dc26-800d-4745-8726-c0f1e7dd8bca", chip_table},
    {"f8cff951-2146-8b4e-b9e2-fb469e7c0dd9", log_table},
    {"da9151d3-3ae6-cc41-a5c0-4f26d533e328", cache_table},
    {SELFTEST_UUID_TEXT, &selftest_table},
    {JOURNAL_UUID_TEXT, &journal_table},
    {"69a28e9f-2449-8b47-b030-c5da330ea4e9"}, /* NVML's */
};

static const char profiler_uuid[] = "2c8e0ad8-0710-ab4e-90dd-54719fe5f74b";

static void format_uuid(const CUuuid *uuid, char text[UUID_TEXT_BYTES])
{
    for (size_t i = 0; i < sizeof uuid->bytes; i++)
        text += sprintf(text, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", (uint8_t)uuid->bytes[i]);
}

CUresult api_cuGetExportTable(const void **table, const CUuuid *uuid)
{
    if (!table || !uuid)
        return CUDA_ERROR_INVALID_VALUE;
    char text[UUID_TEXT_BYTES];
    format_uuid(uuid, text);
    TRACE(TRACE_API, "private table %s", text);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!strcmp(tables[i].uuid, text)) {
            *table = tables[i].table;
            return *table ? CUDA_SUCCESS : expected_refusal(CUDA_ERROR_INVALID_VALUE);
        }
    }
    *table = NULL;
    if (!strcmp(text, profiler_uuid))
        return fail(CUDA_ERROR_INVALID_VALUE,
                    "NVIDIA's CUPTI cannot attach to Doorbell, so a profiler sees no GPU work; start the program "
                    "with `doorbell run`, which gives it Doorbell's libcupti, or with `doorbell trace`");
    return fail(CUDA_ERROR_INVALID_VALUE,
                "the private table %s is not known; docs/private-interfaces.md lists those that are", text);
}
