#include "libcuda/module/device_runtime.h"

#include "libcuda/module/device_print.h"
#include "libcuda/stream/synchronize.h"
#include "util/list.h"
#include "util/log.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* device_runtime.ptx, compiled by embed_ptx. */
extern const unsigned char *const device_runtime_cubins[TARGET_COUNT];

enum {
    MIN_RING_BYTES = 4096,
    MAX_RING_BYTES = 1 << 30,
    HEAP_BYTES_PER_WORD = 2048, /* of the map */
    MAX_HEAP_WORDS = 1 << 26,   /* units are counted in 32 bits */
};

/* What the routines tell the host. It is pinned. */
struct mailbox {
    struct assertion assertions[MAX_ASSERTIONS];
    struct ring_status ring_status;
    _Atomic uint32_t heap_touched;
};

/* Memory whose size follows a limit of the context, until the routines first use it. */
struct buffer {
    struct piece piece;
    _Atomic size_t limit; /* that it was made for, plus one; 0 before that */
};

struct device_runtime {
    struct context_hook hook;
    struct list link;
    struct context *context;
    struct module *module;
    struct piece mailbox_piece;
    struct mailbox *mailbox;

    struct lock lock; /* guards the rest */
    struct buffer ring, heap;
    uint32_t ring_bytes;
    bool has_asserted;
};

static struct lock runtimes_lock = LOCK_OF(RANK_DEVICE_RUNTIMES);
static struct list runtimes = LIST_EMPTY_VALUE(runtimes);

static struct device_runtime *runtime_of(struct context *context)
{
    struct context_hook *hook = context->parts[PART_DEVICE_RUNTIME];
    return hook ? CONTAINER_OF(hook, struct device_runtime, hook) : NULL;
}

static CUresult set_variable(const struct device_runtime *runtime, const char *name, uint64_t value)
{
    const struct module *module = runtime->module;
    const struct cubin_symbol *symbol = cubin_find(module->cubin, name, CUBIN_VARIABLE);
    return heap_write(&module->piece, module_symbol_address(module, symbol) - module->piece.address, &value,
                      symbol->size);
}

/* The program's kernels asked for this output, so it goes where NVIDIA's driver puts it. */
static void flush_output(struct device_runtime *runtime)
{
    struct ring_status *status = &runtime->mailbox->ring_status;
    if (runtime->ring_bytes &&
        print_ring(stdout, (unsigned char *)runtime->ring.piece.address, runtime->ring_bytes, status)) {
        fflush(stdout);
        runtime->context->limits.printf_in_use = true;
    }
    if (status->overflowed) {
        status->overflowed = false;
        log_note("the output of printf overflowed its %u bytes and some is lost; raise CU_LIMIT_PRINTF_FIFO_SIZE or "
                 "synchronise more often",
                 runtime->ring_bytes);
    }
    if (runtime->mailbox->heap_touched)
        runtime->context->limits.malloc_heap_in_use = true;
}

/* A program may end without waiting for its kernels. A forked child must leave its parent's output alone. */
__attribute__((destructor)) static void flush_at_exit(void)
{
    if (driver_status || !lock_try(&runtimes_lock))
        return;
    LIST_FOR_EACH (runtime, &runtimes, struct device_runtime, link) {
        if (lock_try(&runtime->lock)) {
            flush_output(runtime);
            lock_give(&runtime->lock);
        }
    }
    lock_give(&runtimes_lock);
}

static CUresult waited(struct context_hook *hook, CUresult result)
{
    struct device_runtime *runtime = CONTAINER_OF(hook, struct device_runtime, hook);
    if (!result && !runtime->ring.limit && !runtime->heap.limit) /* a failed assertion ends in a fault */
        return result;
    lock_take(&runtime->lock);
    flush_output(runtime);
    if (result)
        runtime->has_asserted |= print_assertions(stderr, runtime->mailbox->assertions);
    if (result && runtime->has_asserted)
        result = CUDA_ERROR_ASSERT;
    lock_give(&runtime->lock);
    return result;
}

static void release(struct buffer *buffer)
{
    if (buffer->piece.address)
        heap_free(&buffer->piece);
    buffer->piece = (struct piece){0};
    buffer->limit = 0;
}

/* The module goes with the context's others. */
static void ending(struct context_hook *hook)
{
    struct device_runtime *runtime = CONTAINER_OF(hook, struct device_runtime, hook);
    lock_take(&runtimes_lock);
    list_remove(&runtime->link);
    lock_give(&runtimes_lock);
    flush_output(runtime);
    release(&runtime->ring);
    release(&runtime->heap);
    heap_free(&runtime->mailbox_piece);
    free(runtime);
}

static CUresult load_routines(struct device_runtime *runtime)
{
    TRY(module_create_builtin(runtime->context, device_runtime_cubins, &runtime->module));
    TRY(module_place(runtime->module));
    TRY(set_variable(runtime, "assertions", (uint64_t)runtime->mailbox->assertions));
    TRY(set_variable(runtime, "ring_status", (uint64_t)&runtime->mailbox->ring_status));
    return set_variable(runtime, "heap_touched", (uint64_t)&runtime->mailbox->heap_touched);
}

static CUresult start(struct context *context)
{
    struct piece mailbox;
    TRY(heap_allocate(&host_heap, sizeof(struct mailbox), &mailbox));
    struct device_runtime *runtime = malloc(sizeof *runtime);
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    if (runtime) {
        *runtime = (struct device_runtime){{.waited = waited, .ending = ending},
                                           .context = context,
                                           .mailbox_piece = mailbox,
                                           .mailbox = memset((void *)mailbox.address, 0, sizeof(struct mailbox)),
                                           .lock = LOCK_OF(RANK_DEVICE_RUNTIME)};
        result = load_routines(runtime);
    }
    if (result) {
        heap_free(&mailbox);
        free(runtime);
        return result;
    }
    lock_take(&runtimes_lock);
    list_append(&runtimes, &runtime->link);
    lock_give(&runtimes_lock);
    context_attach(context, PART_DEVICE_RUNTIME, &runtime->hook);
    return CUDA_SUCCESS;
}

CUresult device_runtime_find(struct context *context, const char *name, uint64_t *address, struct code_needs *needs)
{
    static const struct {
        const char *pattern;
        enum device_service service;
        const char *own_name; /* if it differs */
    } routines[] = {
        {"__assertfail", SERVICE_ASSERT},
        {"vprintf", SERVICE_PRINTF},
        {"malloc", SERVICE_MALLOC},
        {"__cuda_syscall_aligned_malloc", SERVICE_MALLOC},
        {"free", SERVICE_MALLOC},
        {"cudaGraphSetConditional", SERVICE_CONDITION},
        {"__cuda_syscall_tex_grad*_3d_v4_?32_f32", .own_name = "sample_volume"},
        {"__cuda_syscall_tex_grad*_cube_v4_?32_f32", .own_name = "sample_cube"},
        {"__cuda_syscall_tex_grad*_acube_v4_?32_f32", .own_name = "sample_cubes"},
        {"__cuda_syscall_cp_*", .own_name = "copy_to_another_block"},
        {"__cuda_syscall_CGS_get_intrinsic_handle", SERVICE_GRID_BARRIER},
        {"__cuda_syscall_CGS_sync", SERVICE_GRID_BARRIER},
        {"cudaCGGetIntrinsicHandle", SERVICE_GRID_BARRIER, "__cuda_syscall_CGS_get_intrinsic_handle"},
        {"cudaCGSynchronize*", SERVICE_GRID_BARRIER, "__cuda_syscall_CGS_sync"},
    };
    size_t index = 0;
    while (index < COUNT_OF(routines) && fnmatch(routines[index].pattern, name, 0) != 0)
        index++;
    if (index == COUNT_OF(routines))
        return fail(CUDA_ERROR_NOT_SUPPORTED, "the code needs `%s` from the driver, which does not supply it", name);
    if (!runtime_of(context))
        TRY(start(context));

    const struct module *module = runtime_of(context)->module;
    const struct cubin_symbol *symbol = cubin_find(module->cubin, routines[index].own_name ?: name, CUBIN_FUNCTION);
    *address = module_symbol_address(module, symbol);
    needs->services |= routines[index].service;
    needs->stack |= code_moves_stack_pointer(module, &module->cubin->sections[symbol->section]);
    return CUDA_SUCCESS;
}

/* The ring is the power of two that is nearest to the limit. It has never held a record, so its counters are 0. */
static CUresult make_ring(struct device_runtime *runtime, size_t limit)
{
    uint32_t bytes = MIN_RING_BYTES;
    while (bytes < MAX_RING_BYTES && bytes + bytes / 2 < limit)
        bytes *= 2;
    runtime->ring_bytes = 0;
    release(&runtime->ring);
    TRY(heap_allocate(&host_heap, bytes, &runtime->ring.piece));
    memset((void *)runtime->ring.piece.address, 0, bytes);
    TRY(set_variable(runtime, "ring", runtime->ring.piece.address));
    TRY(set_variable(runtime, "ring_bytes", bytes));
    runtime->ring_bytes = bytes;
    return CUDA_SUCCESS;
}

/* The map follows the heap. */
static CUresult make_heap(struct device_runtime *runtime, size_t limit)
{
    size_t words = MIN(divide_up(limit, HEAP_BYTES_PER_WORD), MAX_HEAP_WORDS);
    size_t bytes = words * HEAP_BYTES_PER_WORD, map_bytes = MAX(words, 1) * sizeof(uint64_t);
    struct piece *piece = &runtime->heap.piece;
    release(&runtime->heap);
    TRY(set_variable(runtime, "heap_words", 0));
    TRY(heap_allocate(&runtime->context->device->heap, bytes + map_bytes, piece));
    TRY(heap_write(piece, bytes, NULL, map_bytes));
    TRY(set_variable(runtime, "heap", piece->address));
    TRY(set_variable(runtime, "heap_map", piece->address + bytes));
    return set_variable(runtime, "heap_words", words);
}

static CUresult fit(struct device_runtime *runtime, struct buffer *buffer, size_t limit, const bool *in_use,
                    CUresult (*make)(struct device_runtime *, size_t))
{
    if (buffer->limit == limit + 1)
        return CUDA_SUCCESS;
    /* Kernels that have the old one must end first. That also shows whether they used it. */
    if (buffer->limit)
        TRY(context_synchronize(runtime->context));
    lock_take(&runtime->lock);
    bool keep = buffer->limit == limit + 1 || (buffer->limit && *in_use);
    CUresult result = keep ? CUDA_SUCCESS : make(runtime, limit);
    if (!result)
        buffer->limit = limit + 1;
    lock_give(&runtime->lock);
    context_code_changed(runtime->context);
    return result;
}

CUresult device_runtime_prepare(struct context *context, unsigned services)
{
    struct device_runtime *runtime = runtime_of(context);
    const struct context_limits *limits = &context->limits;
    if (services & SERVICE_PRINTF)
        TRY(fit(runtime, &runtime->ring, limits->printf_bytes, &limits->printf_in_use, make_ring));
    if (services & SERVICE_MALLOC)
        TRY(fit(runtime, &runtime->heap, limits->malloc_heap_bytes, &limits->malloc_heap_in_use, make_heap));
    return CUDA_SUCCESS;
}
