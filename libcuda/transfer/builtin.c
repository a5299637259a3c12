#include "libcuda/transfer/builtin.h"

#include "libcuda/module/module.h"
#include "libcuda/stream/enqueue.h"

#include <stdlib.h>

enum {
    VECTOR_BYTES = 16,
    BLOCK_THREADS = 256,
    FILL_VECTORS_PER_THREAD = 4,
    ROWS_PER_THREAD = 16,
    BYTEWISE_LIMIT = 16 << 20, /* past this an engine is the faster one for ranges that are not aligned alike */
};

extern const unsigned char *const builtin_cubins[TARGET_COUNT];

/* As builtin.ptx declares them. */
struct parameters {
    uint64_t to, from_or_pattern, vectors;
    uint32_t head_bytes, edge_bytes;
};

struct rows_parameters {
    uint64_t to, pitch, row_bytes, rows;
    uint32_t pattern;
};

struct reduce_parameters {
    uint64_t address, value;
    uint32_t operation, bytes;
};

struct builtins {
    struct context_hook hook;
    struct function *copy, *fill, *fill_rows, *reduce;
};

/* The module itself ends with the context's other modules. */
static void end_builtins(struct context_hook *hook)
{
    free(CONTAINER_OF(hook, struct builtins, hook));
}

static CUresult load_function(struct context *context, struct module *module, const char *name,
                              struct function **function)
{
    CUfunction handle;
    TRY(module_find_function(module, name, &handle));
    TRY(function_resolve(handle, context, function));
    OBSERVE(code_is_internal, (*function)->kernel.code_address);
    return CUDA_SUCCESS;
}

static CUresult load(struct context *context, struct builtins *builtins)
{
    struct module *module;
    const struct code_source source = code_source_in_memory(builtin_cubins[context->device->gpu->target->row]);
    TRY(module_load(context, &source, &(struct load_options){0}, &module));
    TRY(load_function(context, module, "copy", &builtins->copy));
    TRY(load_function(context, module, "fill_rows", &builtins->fill_rows));
    TRY(load_function(context, module, "reduce", &builtins->reduce));
    return load_function(context, module, "fill", &builtins->fill);
}

static CUresult find_builtins(struct context *context, struct builtins **found)
{
    if (UNLIKELY(!context->parts[PART_BUILTINS])) {
        struct builtins *builtins = malloc(sizeof *builtins);
        CUresult result = builtins ? context->status : CUDA_ERROR_OUT_OF_MEMORY;
        if (result == CUDA_SUCCESS) {
            builtins->hook = (struct context_hook){.ending = end_builtins};
            result = load(context, builtins);
        }
        if (result != CUDA_SUCCESS || context_attach(context, PART_BUILTINS, &builtins->hook) != &builtins->hook)
            free(builtins);
        TRY(result);
    }
    *found = CONTAINER_OF(context->parts[PART_BUILTINS], struct builtins, hook);
    return CUDA_SUCCESS;
}

CUresult builtins_load(struct context *context)
{
    struct builtins *builtins;
    return find_builtins(context, &builtins);
}

static struct parameters split(uint64_t to, uint64_t from_or_pattern, size_t bytes)
{
    size_t head = MIN(align_up(to, VECTOR_BYTES) - to, bytes), vectors = (bytes - head) / VECTOR_BYTES;
    return (struct parameters){to, from_or_pattern, vectors, head, bytes - vectors * VECTOR_BYTES};
}

static CUresult launch(struct stream *stream, const struct function *function, const void *parameters, uint64_t threads,
                       uint32_t block_rows)
{
    const struct work work = {WORK_KERNEL, .kernel = {function,
                                                      {.kernel = &function->kernel,
                                                       .parameters = parameters,
                                                       .grid = {divide_up(threads, BLOCK_THREADS), block_rows, 1},
                                                       .block = {BLOCK_THREADS, 1, 1},
                                                       .carveout_percent = KMD_NO_CARVEOUT,
                                                       .priority = -stream->priority}}};
    return stream_enqueue(stream, &work, NULL);
}

static bool aligned_alike(uint64_t to, uint64_t from)
{
    return to % VECTOR_BYTES == from % VECTOR_BYTES;
}

bool builtin_can_copy(const struct copy_work *copy)
{
    return copy_is_one_run(copy) &&
           (aligned_alike(copy->to.address, copy->from.address) || copy->row_bytes <= BYTEWISE_LIMIT);
}

CUresult builtin_copy(struct stream *stream, uint64_t to, uint64_t from, size_t bytes)
{
    struct builtins *builtins;
    TRY(find_builtins(stream->context, &builtins));
    struct parameters parameters =
        aligned_alike(to, from) ? split(to, from, bytes) : (struct parameters){to, from, .edge_bytes = bytes};
    return launch(stream, builtins->copy, &parameters, MAX(parameters.vectors, parameters.edge_bytes), 1);
}

CUresult builtin_fill(struct stream *stream, uint64_t to, uint32_t pattern, size_t bytes)
{
    struct builtins *builtins;
    TRY(find_builtins(stream->context, &builtins));
    struct parameters parameters = split(to, pattern, bytes);
    return launch(stream, builtins->fill, &parameters, MAX(divide_up(parameters.vectors, FILL_VECTORS_PER_THREAD), 1),
                  1);
}

CUresult builtin_fill_rows(struct stream *stream, const struct fill_work *fill, uint32_t pattern)
{
    struct builtins *builtins;
    TRY(find_builtins(stream->context, &builtins));
    const struct rows_parameters parameters = {fill->address, fill->pitch, fill->columns * fill->element_bytes,
                                               fill->rows, pattern};
    return launch(
        stream, builtins->fill_rows, &parameters, parameters.row_bytes,
        MIN(divide_up(fill->rows, ROWS_PER_THREAD), stream->context->device->gpu->target->limits.max_grid[1]));
}

CUresult builtin_reduce(struct stream *stream, const struct value_work *work)
{
    struct builtins *builtins;
    TRY(find_builtins(stream->context, &builtins));
    const struct reduce_parameters parameters = {work->address, work->value, work->reduction, work->bytes};
    return launch(stream, builtins->reduce, &parameters, 1, 1);
}
