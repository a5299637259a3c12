#include "libcuda/transfer/builtin.h"

#include "libcuda/module/module.h"
#include "libcuda/stream/enqueue.h"

#include <stdlib.h>

enum {
    VECTOR_BYTES = 16,
    BLOCK_THREADS = 256,
    FILL_VECTORS_PER_THREAD = 4,
    ROWS_PER_THREAD = 16,
    TILE_COLUMNS = 16,         /* of threads, so that a block covers whole GOBs */
    BYTEWISE_LIMIT = 16 << 20, /* past this an engine is the faster one for ranges that are not aligned alike */
};

extern const unsigned char *const builtin_cubins[TARGET_COUNT];

struct builtins {
    struct context_hook hook;
    struct function *copy, *copy_box, *copy_tiles, *fill, *fill_rows, *reduce, *choose;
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
    TRY(load_function(context, module, "copy_box", &builtins->copy_box));
    TRY(load_function(context, module, "copy_tiles", &builtins->copy_tiles));
    TRY(load_function(context, module, "fill_rows", &builtins->fill_rows));
    TRY(load_function(context, module, "reduce", &builtins->reduce));
    TRY(load_function(context, module, "choose", &builtins->choose));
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

static struct range_parameters split(uint64_t to, uint64_t from_or_pattern, size_t bytes)
{
    size_t head = MIN(align_up(to, VECTOR_BYTES) - to, bytes), vectors = (bytes - head) / VECTOR_BYTES;
    return (struct range_parameters){to, from_or_pattern, vectors, head, bytes - vectors * VECTOR_BYTES};
}

static void describe(struct builtin_launch *launch, const struct function *function, uint64_t threads,
                     uint32_t block_rows)
{
    launch->kernel = (struct kernel_work){function,
                                          {.kernel = &function->kernel,
                                           .parameters = &launch->parameters,
                                           .grid = {divide_up(threads, BLOCK_THREADS), block_rows, 1},
                                           .block = {MIN(threads, BLOCK_THREADS), 1, 1},
                                           .carveout_percent = KMD_NO_CARVEOUT}};
}

static CUresult enqueue(struct stream *stream, const struct builtin_launch *launch)
{
    struct work work = {WORK_KERNEL, .kernel = launch->kernel};
    work.kernel.grid.priority = -stream->priority;
    work.kernel.grid.partition = stream->partition;
    return stream_enqueue(stream, &work, NULL);
}

static bool aligned_alike(uint64_t to, uint64_t from)
{
    return to % VECTOR_BYTES == from % VECTOR_BYTES;
}

static bool has_array(const struct copy_work *copy)
{
    return copy->to.tiling.rows || copy->from.tiling.rows;
}

bool builtin_can_copy(const struct copy_work *copy)
{
    if (has_array(copy)) /* the order within a GOB has been seen only there */
        return copy->to.device->gpu->links_grids;
    if (!copy_is_one_run(copy))
        return true;
    return aligned_alike(copy->to.address, copy->from.address) || copy->row_bytes <= BYTEWISE_LIMIT;
}

/* The largest unit of the kernel at which every row starts and ends. */
static uint32_t unit_of(const struct copy_work *copy)
{
    const struct copy_side *to = &copy->to, *from = &copy->from;
    uint64_t bits = VECTOR_BYTES | to->address | from->address | to->origin[0] | from->origin[0] | copy->row_bytes |
                    (copy->rows > 1 ? to->pitch | from->pitch : 0) |
                    (copy->slices > 1 ? to->slice_pitch | from->slice_pitch : 0);
    uint32_t unit = bits & -bits;
    return unit < sizeof(uint32_t) ? 1 : unit;
}

/* Narrow rows share a block. */
static void describe_box(struct builtin_launch *launch, const struct function *function, const struct copy_work *copy,
                         const struct target_limits *limits)
{
    const struct copy_side *to = &copy->to, *from = &copy->from;
    uint32_t unit = unit_of(copy);
    launch->parameters.box =
        (struct box_parameters){to->address,       from->address,   to->pitch,  from->pitch,  to->slice_pitch,
                                from->slice_pitch, copy->row_bytes, copy->rows, copy->slices, unit};
    describe(launch, function, copy->row_bytes / unit, 1);
    struct kmd_grid *grid = &launch->kernel.grid;
    grid->block[1] = MIN(BLOCK_THREADS / grid->block[0], copy->rows);
    grid->grid[1] = MIN(divide_up(copy->rows, grid->block[1]), limits->max_grid[1]);
    grid->grid[2] = MIN(copy->slices, limits->max_grid[2]);
}

static struct tiles_side tiles_side_of(const struct copy_side *side)
{
    const struct tiling tiling = side->tiling;
    if (!tiling.rows)
        return (struct tiles_side){side->address, {1, side->pitch, side->slice_pitch}};
    uint64_t block_bytes = tiling_block_bytes(tiling), row_of_blocks = block_bytes * tiling_blocks_across(tiling);
    bool is_deep = tiling.slices > 1; /* else the slices are layers */
    return (struct tiles_side){
        side->address,
        {block_bytes, row_of_blocks, is_deep ? row_of_blocks * tiling_blocks_down(tiling) : side->slice_pitch},
        {side->origin[0], side->origin[1], side->origin[2]},
        {__builtin_ctz(GOB_ROW_BYTES), __builtin_ctz(GOB_ROWS) + tiling.height_shift,
         is_deep ? tiling.depth_shift : 0}};
}

/* No array is too large for one grid. */
static void describe_tiles(struct builtin_launch *launch, const struct function *function, const struct copy_work *copy)
{
    uint32_t unit = unit_of(copy), columns = copy->row_bytes / unit;
    uint32_t block_rows = MIN(copy->rows, BLOCK_THREADS / TILE_COLUMNS),
             block_columns = MIN(columns, BLOCK_THREADS / block_rows);
    launch->parameters.tiles = (struct tiles_parameters){tiles_side_of(&copy->to), tiles_side_of(&copy->from),
                                                         copy->row_bytes, copy->rows, unit};
    describe(launch, function, block_columns, divide_up(copy->rows, block_rows));
    struct kmd_grid *grid = &launch->kernel.grid;
    grid->block[1] = block_rows;
    grid->grid[0] = divide_up(columns, block_columns);
    grid->grid[2] = copy->slices;
}

CUresult builtin_describe_copy(struct context *context, const struct copy_work *copy, struct builtin_launch *launch)
{
    struct builtins *builtins;
    TRY(find_builtins(context, &builtins));
    if (has_array(copy)) {
        describe_tiles(launch, builtins->copy_tiles, copy);
        return CUDA_SUCCESS;
    }
    if (!copy_is_one_run(copy)) {
        describe_box(launch, builtins->copy_box, copy, &context->device->gpu->target->limits);
        return CUDA_SUCCESS;
    }
    uint64_t to = copy->to.address, from = copy->from.address;
    struct range_parameters *range = &launch->parameters.range;
    *range = aligned_alike(to, from) ? split(to, from, copy->row_bytes)
                                     : (struct range_parameters){to, from, .edge_bytes = copy->row_bytes};
    describe(launch, builtins->copy, MAX(MAX(range->vectors, range->edge_bytes), BLOCK_THREADS), 1);
    return CUDA_SUCCESS;
}

CUresult builtin_copy(struct stream *stream, const struct copy_work *copy)
{
    struct builtin_launch launch;
    return builtin_describe_copy(stream->context, copy, &launch) ?: enqueue(stream, &launch);
}

uint32_t fill_pattern(const struct fill_work *fill)
{
    uint32_t element_max = UINT32_MAX >> (UINT32_WIDTH - fill->element_bytes * UINT8_WIDTH);
    return (fill->value & element_max) * (UINT32_MAX / element_max);
}

CUresult builtin_describe_fill(struct context *context, const struct fill_work *fill, struct builtin_launch *launch)
{
    struct builtins *builtins;
    TRY(find_builtins(context, &builtins));
    size_t row_bytes = fill->columns * fill->element_bytes;
    if (fill_has_gaps(fill)) {
        bool writes_vectors = (fill->address | fill->pitch | row_bytes) % VECTOR_BYTES == 0;
        launch->parameters.rows = (struct rows_parameters){fill->address, fill->pitch,        row_bytes,
                                                           fill->rows,    fill_pattern(fill), writes_vectors};
        describe(launch, builtins->fill_rows, writes_vectors ? row_bytes / VECTOR_BYTES : row_bytes,
                 MIN(divide_up(fill->rows, ROWS_PER_THREAD), context->device->gpu->target->limits.max_grid[1]));
    } else {
        launch->parameters.range = split(fill->address, fill_pattern(fill), row_bytes * fill->rows);
        describe(launch, builtins->fill,
                 MAX(divide_up(launch->parameters.range.vectors, FILL_VECTORS_PER_THREAD), BLOCK_THREADS), 1);
    }
    return CUDA_SUCCESS;
}

CUresult builtin_fill(struct stream *stream, const struct fill_work *fill)
{
    struct builtin_launch launch;
    return builtin_describe_fill(stream->context, fill, &launch) ?: enqueue(stream, &launch);
}

CUresult builtin_reduce(struct stream *stream, const struct value_work *work)
{
    struct builtins *builtins;
    struct builtin_launch launch = {.parameters.reduce = {work->address, work->value, work->reduction, work->bytes}};
    TRY(find_builtins(stream->context, &builtins));
    describe(&launch, builtins->reduce, 1, 1);
    return enqueue(stream, &launch);
}

CUresult builtin_describe_choice(struct context *context, uint64_t condition, bool tests, uint32_t body_count,
                                 struct builtin_launch *launch)
{
    struct builtins *builtins;
    TRY(find_builtins(context, &builtins));
    launch->parameters.choose = (struct choose_parameters){.condition = condition, tests, body_count};
    describe(launch, builtins->choose, 1, 1);
    return CUDA_SUCCESS;
}
