#include "libcuda/module/compile.h"

#include "libcuda/variables.h"
#include "util/host_modes.h"
#include "util/log.h"
#include "util/variable.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

/* One request, on its way through the compilers. */
struct job {
    const struct link_input *inputs;
    size_t count;
    struct load_options *options;
    const struct cache *cache;
    void *cubin;
    size_t size;
};

unsigned newest_ptx_version(void)
{
    return chosen_compiler() == COMPILER_VENDOR ? 0 : JIT_NEWEST_PTX_VERSION;
}

static CUresult result_of(enum jit_status status)
{
    switch (status) {
    case JIT_SUCCESS: return CUDA_SUCCESS;
    case JIT_VERSION_TOO_NEW: return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    case JIT_OUT_OF_MEMORY: return CUDA_ERROR_OUT_OF_MEMORY;
    default: return CUDA_ERROR_INVALID_PTX;
    }
}

static CUresult report(enum jit_status status, const struct jit_result *output, struct load_options *options)
{
    jit_log_append(&options->info, output->info_log);
    jit_log_append(&options->errors, output->error_log);
    if (status && output->error_log)
        log_error("cannot compile PTX: %s", output->error_log);
    if (status == JIT_VERSION_TOO_NEW)
        log_error("build with a toolkit no newer than CUDA 13.0, embed SASS for this GPU, or set DOORBELL_JIT=vendor");
    return status == JIT_UNRESOLVED_SYMBOL && options->is_link ? CUDA_ERROR_UNKNOWN : result_of(status);
}

CUresult check_ptx(const struct link_input *input, struct load_options *options)
{
    if (chosen_compiler() == COMPILER_VENDOR)
        return CUDA_SUCCESS;
    struct jit_result output;
    enum jit_status status =
        jit_check(&(struct jit_source){input->name, input->data, input->size}, &options->jit, &output);
    /* What our compiler cannot translate is for the link to refuse, or to pass on. */
    CUresult result = status && status != JIT_UNSUPPORTED ? report(status, &output, options) : CUDA_SUCCESS;
    jit_result_free(&output);
    return result;
}

/* `compiler` tells one build of a compiler from every other. */
static struct cache_key key_of(const struct job *job, const void *compiler, size_t compiler_bytes)
{
    const struct jit_options *jit = &job->options->jit;
    const unsigned settings[] = {jit->architecture, jit->max_registers, jit->threads_per_block,
                                 jit->unoptimized,  jit->serialize,     jit->export_functions};
    struct cache_key key = {0};
    cache_key_add(&key, compiler, compiler_bytes);
    cache_key_add(&key, settings, sizeof settings);
    for (size_t i = 0; i < job->count; i++) {
        cache_key_add(&key, &job->inputs[i].type, sizeof job->inputs[i].type);
        cache_key_add(&key, job->inputs[i].data, job->inputs[i].size);
    }
    return key;
}

static bool found_in_cache(struct job *job, struct cache_key key)
{
    /* The cache keeps no logs, so a caller that asks for the compiler's report gets a fresh compilation. */
    bool wants_report = job->options->jit.verbose && job->options->info.buffer;
    return !wants_report && cache_load(job->cache, key, &job->cubin, &job->size);
}

/* The entry is labelled with the first kernel's name. */
static void keep_in_cache(const struct job *job, struct cache_key key, const char *compiler)
{
    static const char directive[] = ".entry ";
    enum { LABEL_BYTES = 128 };
    const char *name = NULL;
    for (size_t i = 0; i < job->count && !name; i++)
        if (job->inputs[i].type == CU_JIT_INPUT_PTX)
            name = strstr(job->inputs[i].data, directive);
    name = name ? name + strlen(directive) : "";
    char label[LABEL_BYTES];
    snprintf(label, sizeof label, "sm_%u %s %.*s", job->options->jit.architecture, compiler,
             (int)strcspn(name, "( \t\r\n{"), name);
    cache_store(job->cache, key, label, job->cubin, job->size);
}

/* The caller has found the library. */
static CUresult run_vendor_compiler(struct job *job)
{
    struct stat file = {0};
    stat(vendor_linker_path(), &file);
    const int64_t build[] = {file.st_size, file.st_mtime};
    struct cache_key key = key_of(job, build, sizeof build);
    if (found_in_cache(job, key))
        return CUDA_SUCCESS;
    CUresult result = vendor_link(job->inputs, job->count, job->options, &job->cubin, &job->size);
    if (!result)
        keep_in_cache(job, key, "vendor");
    return result;
}

static CUresult run_native_compiler(struct job *job, bool may_fall_back)
{
    struct cache_key key = key_of(job, jit_build_id(), strlen(jit_build_id()));
    if (found_in_cache(job, key))
        return CUDA_SUCCESS;

    struct jit_source *sources = calloc(job->count, sizeof *sources);
    if (!sources)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < job->count; i++)
        sources[i] = (struct jit_source){job->inputs[i].name, job->inputs[i].data, job->inputs[i].size};
    struct jit_result output;
    enum jit_status status = jit_compile(sources, job->count, &job->options->jit, &output);
    free(sources);

    CUresult result;
    if (status == JIT_UNSUPPORTED && may_fall_back && vendor_linker_path()) {
        log_note("compiling with %s, because our compiler refuses: %s", vendor_linker_path(), output.error_log);
        result = run_vendor_compiler(job);
    } else if ((result = report(status, &output, job->options)) == CUDA_SUCCESS) {
        job->cubin = output.cubin;
        job->size = output.cubin_bytes;
        output.cubin = NULL;
        keep_in_cache(job, key, "native");
    } else if (status == JIT_UNSUPPORTED) {
        log_error("embed SASS for this GPU, or install libnvJitLink and leave DOORBELL_JIT unset");
    }
    jit_result_free(&output);
    return result;
}

static CUresult run_compilers(struct job *job)
{
    bool all_ptx = true;
    for (size_t i = 0; i < job->count; i++)
        all_ptx &= job->inputs[i].type == CU_JIT_INPUT_PTX;

    enum compiler_choice choice = chosen_compiler();
    if (choice == COMPILER_MISSPELLED)
        return load_failed(job->options, CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
                           "DOORBELL_JIT is `%s`; it must be auto, native or vendor", VARIABLE("DOORBELL_JIT"));
    if (all_ptx && choice != COMPILER_VENDOR)
        return run_native_compiler(job, choice == COMPILER_AUTO);
    if (choice == COMPILER_NATIVE)
        return load_failed(job->options, CUDA_ERROR_NOT_SUPPORTED,
                           "only libnvJitLink links inputs other than PTX, and DOORBELL_JIT=native forbids it");
    if (!vendor_linker_path())
        return load_failed(job->options, CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
                           "%s needs libnvJitLink.so.13 or .12; install it, or add its folder to LD_LIBRARY_PATH",
                           all_ptx ? "DOORBELL_JIT=vendor" : "linking inputs other than PTX");
    if (choice == COMPILER_AUTO)
        log_note("linking with %s, because not every input is PTX", vendor_linker_path());
    return run_vendor_compiler(job);
}

static double milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

CUresult compile_and_link(const struct link_input *inputs, size_t count, struct load_options *options, void **cubin,
                          size_t *size)
{
    struct cache configured;
    if (!options->cache)
        cache_configure(&configured);
    struct job job = {inputs, count, options, options->cache ? options->cache : &configured};

    /* For libnvJitLink, and for our own sums of time, which would trap or leave flags. */
    const struct host_modes modes = host_modes_reset();
    double start = milliseconds_now();
    CUresult result = run_compilers(&job);
    options->milliseconds += milliseconds_now() - start;
    host_modes_restore(&modes);
    if (options->wall_time)
        memcpy(options->wall_time, &options->milliseconds, sizeof options->milliseconds);
    *cubin = job.cubin;
    *size = job.size;
    return result;
}
