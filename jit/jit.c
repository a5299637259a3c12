/* The compiler from end to end: parse and link, lower, compile, write. Parsing is serial. The steps that work on one
 * function at a time share the functions among threads, and give the same cubin and the same error however many. */
#include "jit/jit.h"

#include "jit/backend.h"
#include "jit/lower/lower.h"
#include "util/array.h"
#include "util/host_modes.h"
#include "util/log.h"
#include "util/reserve.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Fewer instructions take less time than starting a thread. */
    LOWERED_BY_A_THREAD = 1500,
    COMPILED_BY_A_THREAD = 120,
    MAX_THREADS = 64,
    WORTH_A_HUGE_PAGE = 12 << 10, /* bytes of PTX. Less mostly fits the pages that malloc has at hand */
};

enum step { LOWER, COMPILE_LEAVES, COMPILE_REST };

struct compilation {
    struct jit_options options;
    struct reserve reserve;
    struct arena arena, ptx_instructions;
    struct ptx_failure failure;
    struct ptx_module ptx;
    struct ir_module ir;
    struct lowered_module lowered;
    unsigned thread_count;

    /* The step in hand. Its items are the PTX functions for LOWER, else the IR symbols. */
    enum step step;
    uint32_t item_count;
    atomic_uint next_item;
    atomic_bool has_failed;
};

struct worker {
    struct compilation *compilation;
    pthread_t thread;
    struct arena scratch;
    struct ptx_failure failure;
    uint32_t item;
    struct ir_function *function;
};

/* NULL if the item has no part in the step. */
static struct ir_function *function_in_step(const struct compilation *compilation, uint32_t item)
{
    if (compilation->step == LOWER)
        return lowered(&compilation->lowered, compilation->ptx.functions.items[item]);
    struct ir_function *function = compilation->ir.symbols.items[item].function;
    bool is_due = function && function->is_needed && function->is_private_leaf == (compilation->step == COMPILE_LEAVES);
    return is_due ? function : NULL;
}

static void work_on_item(struct worker *worker)
{
    struct compilation *compilation = worker->compilation;
    const struct ptx_function *source =
        compilation->step == LOWER ? compilation->ptx.functions.items[worker->item] : NULL;
    struct ir_function *function = function_in_step(compilation, worker->item);
    if (!function)
        return;
    worker->function = function;
    ir_claim_function(function, &worker->failure.jump);
    if (worker->failure.status) { /* this is the second try */
        function->refusal_texts.out_of_memory = &worker->failure.jump;
        ir_refuse_function(function, ptx_take_refusal(&worker->failure, &function->refusal_texts));
    } else if (source && source->refusal.status) {
        ir_refuse_function(function, source->refusal);
    }
    if (!source)
        ir_compile_function(function, &worker->scratch);
    else if (!function->refusal.status)
        lower_function(&compilation->lowered, source, &worker->failure, &worker->scratch);
    ir_claim_function(function, &compilation->failure.jump);
}

static void try_item(struct worker *worker)
{
    switch (setjmp(worker->failure.jump)) {
    case 0: work_on_item(worker); break;
    case ARENA_OUT_OF_MEMORY: worker->failure.status = JIT_OUT_OF_MEMORY; break;
    case IR_FAILED:
        worker->failure.status = JIT_UNSUPPORTED;
        if (asprintf(&worker->failure.message, "error: '%s' cannot be compiled: %s\n",
                     worker->compilation->ir.symbols.items[worker->function->symbol].name, worker->function->error) < 0)
            worker->failure.message = NULL;
        break;
    default: break;
    }
    arena_reset(&worker->scratch);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct compilation *compilation = worker->compilation;
    const struct host_modes modes = host_modes_reset(); /* a new thread has the program's locale */
    worker->scratch = (struct arena){&worker->failure.jump, &compilation->reserve};
    while (!compilation->has_failed && (worker->item = compilation->next_item++) < compilation->item_count) {
        try_item(worker);
        if (is_refusal(worker->failure.status))
            try_item(worker);
        if (worker->failure.status)
            compilation->has_failed = true;
    }
    arena_free(&worker->scratch);
    host_modes_restore(&modes);
    return NULL;
}

/* Signals are the program's, so the new threads block them. Gives how many workers there are, the caller's included. */
static unsigned start_workers(struct worker *workers, unsigned wanted)
{
    if (wanted == 1)
        return 1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    unsigned count = 1;
    while (count < wanted && !pthread_create(&workers[count].thread, NULL, work, &workers[count]))
        count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count;
}

static unsigned count_threads(const struct compilation *compilation)
{
    size_t instructions = 0, largest = 0;
    for (uint32_t item = 0; item < compilation->item_count; item++) {
        const struct ir_function *function = function_in_step(compilation, item);
        size_t size = !function                    ? 0
                      : compilation->step == LOWER ? compilation->ptx.functions.items[item]->instruction_count
                                                   : function->size;
        instructions += size;
        largest = MAX(largest, size);
    }
    size_t share = compilation->step == LOWER ? LOWERED_BY_A_THREAD : COMPILED_BY_A_THREAD;
    size_t useful = MIN(1 + (instructions - largest) / share, MAX_THREADS);
    if (useful == 1 || compilation->options.threads)
        return MIN(useful, MAX(compilation->options.threads, 1));
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? useful : MIN(useful, (size_t)CPU_COUNT(&cores));
}

/* Items are handed out in order and each one that starts is finished, so the first that fails is always found. */
static void run_step(struct compilation *compilation, enum step step)
{
    compilation->step = step;
    compilation->item_count = step == LOWER ? compilation->ptx.functions.count : compilation->ir.symbols.count;
    compilation->next_item = 0;
    compilation->thread_count = count_threads(compilation);
    struct worker *workers = ARENA_NEW_ARRAY(&compilation->arena, struct worker, compilation->thread_count),
                  *first = NULL;
    for (unsigned index = 0; index < compilation->thread_count; index++)
        workers[index].compilation = compilation;
    unsigned count = start_workers(workers, compilation->thread_count);
    work(&workers[0]);
    for (struct worker *worker = workers; worker < workers + count; worker++) {
        if (worker != workers)
            pthread_join(worker->thread, NULL);
        if (worker->failure.status && (!first || worker->item < first->item))
            first = worker;
    }
    for (struct worker *worker = workers; worker < workers + count; worker++)
        if (worker != first)
            free(worker->failure.message);
    if (first) {
        compilation->failure.status = first->failure.status;
        compilation->failure.message = first->failure.message;
        longjmp(compilation->failure.jump, 1);
    }
}

static void describe_kernel(FILE *stream, const struct ir_symbol *symbol)
{
    const struct ir_function *function = symbol->function;
    const struct cubin_kernel *kernel = &function->kernel;
    if (function->is_kernel && !function->refusal.status)
        fprintf(stream,
                "%s: %u instructions, %u registers, %u barriers, %u bytes of shared memory, %u of frame, %u spilled\n",
                symbol->name, function->code.words.count, kernel->registers, kernel->barriers, kernel->shared_bytes,
                function->code.frame_bytes, function->code.spill_bytes);
}

static void warn_of_refusal(FILE *stream, const struct ir_symbol *symbol)
{
    if (symbol->function->is_kernel && symbol->function->refusal.status)
        fprintf(stream, "warning: '%s' is left out, and fails if it is launched:\n%s", symbol->name,
                symbol->function->refusal.message);
}

static void print_listing(FILE *stream, const struct ir_symbol *symbol)
{
    if (symbol->function->listing.count)
        fwrite(symbol->function->listing.items, 1, symbol->function->listing.count, stream);
}

/* What `print` says of each function, or NULL if that is nothing. */
static char *gather_text(const struct ir_module *module, void (*print)(FILE *, const struct ir_symbol *))
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *stream = open_memstream(&text, &bytes);
    if (!stream)
        return NULL;
    ARRAY_FOR_EACH (symbol, &module->symbols)
        if (symbol->function)
            print(stream, symbol);
    fclose(stream);
    if (bytes)
        return text;
    free(text);
    return NULL;
}

PRINTF_LIKE(3, 4)
static _Noreturn void fail(struct compilation *compilation, enum jit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&compilation->failure.message, format, arguments) < 0)
        compilation->failure.message = NULL;
    va_end(arguments);
    compilation->failure.status = status;
    longjmp(compilation->failure.jump, 1);
}

/* The first refusal is the module's if nothing is left to run, or if the callers are not known. */
static void check_refusals(struct compilation *compilation, struct jit_result *result)
{
    struct jit_refusal first = {0};
    bool has_kernel = false;
    ARRAY_FOR_EACH (symbol, &compilation->ir.symbols) {
        const struct ir_function *function = symbol->function;
        has_kernel |= function && function->is_kernel && !function->refusal.status;
        if (function && !first.status)
            first = function->refusal;
    }
    if (!first.status)
        return;
    if (has_kernel && !compilation->options.export_functions) {
        compilation->failure.message = gather_text(&compilation->ir, warn_of_refusal);
        return;
    }
    free(result->cubin);
    result->cubin = NULL;
    result->cubin_bytes = 0;
    fail(compilation, first.status, "%s", first.message);
}

static void make_cubin(struct compilation *compilation, struct jit_result *result)
{
    lower_finish(&compilation->lowered);
    arena_free(&compilation->ptx_instructions);
    ir_prepare_module(&compilation->ir);
    run_step(compilation, COMPILE_LEAVES);
    run_step(compilation, COMPILE_REST);
    struct image_error error;
    if (!ir_write_cubin(&compilation->ir, &result->cubin, &result->cubin_bytes, &error))
        fail(compilation, error.status == IMAGE_OUT_OF_MEMORY ? JIT_OUT_OF_MEMORY : JIT_UNSUPPORTED,
             "error: the cubin cannot be written: %s\n", error.text);
    check_refusals(compilation, result);
    if (compilation->options.verbose)
        result->info_log = gather_text(&compilation->ir, describe_kernel);
}

static void translate(struct compilation *compilation, const struct jit_source *sources, size_t source_count,
                      bool is_complete)
{
    compilation->ir.target = target_find(compilation->options.architecture);
    if (!compilation->ir.target || !compilation->ir.target->is_offered)
        fail(compilation, JIT_WRONG_TARGET, "error: this compiler writes code only for %s, not for sm_%u\n",
             target_list().text, compilation->options.architecture);
    for (size_t index = 0; index < source_count; index++)
        ptx_parse(&compilation->ptx, &sources[index], compilation->options.architecture);
    ptx_link(&compilation->ptx);
    compilation->ir.is_specific = compilation->ptx.target_is_specific;
    compilation->ir.ptx_architecture = compilation->ptx.target;
    const struct ptx_lines *lines = &compilation->ptx.lines;
    compilation->ir.lines = (struct cubin_lines){lines->places.count, lines->files.count, lines->names.count,
                                                 lines->places.items, lines->files.items, lines->names.items};
    lower_declarations(&compilation->lowered, is_complete);
    run_step(compilation, LOWER);
}

static enum jit_status run(const struct jit_source *sources, size_t source_count, const struct jit_options *options,
                           bool is_complete, struct jit_result *result)
{
    *result = (struct jit_result){0};
    struct compilation *compilation = calloc(1, sizeof *compilation);
    if (!compilation)
        return JIT_OUT_OF_MEMORY;
    const struct host_modes modes = host_modes_reset();
    if (options)
        compilation->options = *options;
    if (!compilation->options.architecture)
        compilation->options.architecture = TARGET_DEFAULT->architecture;
    if (source_count && strnlen(sources->text, MIN(sources->bytes, WORTH_A_HUGE_PAGE)) == WORTH_A_HUGE_PAGE)
        reserve_open(&compilation->reserve);
    compilation->arena = compilation->ptx_instructions =
        (struct arena){&compilation->failure.jump, &compilation->reserve};
    compilation->ptx = (struct ptx_module){&compilation->arena, &compilation->ptx_instructions, &compilation->failure};
    compilation->ir = (struct ir_module){&compilation->arena, &compilation->options};
    compilation->lowered = (struct lowered_module){&compilation->ptx, &compilation->ir};

    switch (setjmp(compilation->failure.jump)) {
    case 0:
        translate(compilation, sources, source_count, is_complete);
        if (is_complete)
            make_cubin(compilation, result);
        break;
    case ARENA_OUT_OF_MEMORY: compilation->failure.status = JIT_OUT_OF_MEMORY; break;
    default: break;
    }

    enum jit_status status = compilation->failure.status;
    result->error_log = compilation->failure.message;
    if (compilation->options.print || compilation->options.print_passes)
        result->listing = gather_text(&compilation->ir, print_listing);
    TRACE(TRACE_JIT, "%zu sources, %u functions, %u threads: status %d, a cubin of %zu bytes", source_count,
          compilation->ptx.functions.count, compilation->thread_count, status, result->cubin_bytes);
    ir_free_module(&compilation->ir);
    arena_free(&compilation->ptx_instructions);
    arena_free(&compilation->arena);
    reserve_close(&compilation->reserve);
    free(compilation);
    host_modes_restore(&modes);
    return status;
}

enum jit_status jit_compile(const struct jit_source *sources, size_t source_count, const struct jit_options *options,
                            struct jit_result *result)
{
    return run(sources, source_count, options, true, result);
}

enum jit_status jit_check(const struct jit_source *source, const struct jit_options *options, struct jit_result *result)
{
    return run(source, 1, options, false, result);
}

void jit_result_free(struct jit_result *result)
{
    free(result->cubin);
    free(result->info_log);
    free(result->error_log);
    free(result->listing);
    *result = (struct jit_result){0};
}
