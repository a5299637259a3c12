#include "loader/compile.h"

#include "image/device_api.h"
#include "image/refusals.h"
#include "journal/write.h"
#include "loader/variables.h"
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
    bool was_cached;
};

/* CUDA 13.N brought PTX 9.N. An older version is for trying the runtime's version check, and counts as 13.0. */
unsigned ptx_version_limit(void)
{
    enum { FIRST_CUDA = 13, ITS_PTX = 9 };
    if (!VARIABLE("DOORBELL_DRIVER_VERSION"))
        return 0;
    unsigned version = MAX(chosen_driver_version(), cuda_version(FIRST_CUDA, 0));
    return short_version(cuda_major(version) - FIRST_CUDA + ITS_PTX, MIN(cuda_minor(version), SHORT_MAJOR_UNIT - 1));
}

/* This comes before the cache, which may hold the result of a run without the limit. */
static CUresult check_version(const struct link_input *input, struct load_options *options)
{
    unsigned limit = ptx_version_limit(), version;
    struct image_target target;
    if (!limit || input->type != CU_JIT_INPUT_PTX ||
        !image_read_ptx_header(input->data, input->size, &version, &target) || version <= limit)
        return CUDA_SUCCESS;
    return load_failed(options, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                       "PTX version %u.%u is newer than %u.%u, the newest that a driver of version %s reads; unset "
                       "DOORBELL_DRIVER_VERSION",
                       short_major(version), short_minor(version), short_major(limit), short_minor(limit),
                       VARIABLE("DOORBELL_DRIVER_VERSION"));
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
    jit_log_append(status ? &options->errors : &options->info, output->error_log);
    if (status && output->error_log)
        log_error("cannot compile PTX: %s", output->error_log);
    if (status == JIT_UNSUPPORTED || status == JIT_VERSION_TOO_NEW)
        log_error("embed SASS for this GPU, or install a recent libnvJitLink and leave DOORBELL_JIT unset");
    return status == JIT_UNRESOLVED_SYMBOL && options->is_link ? CUDA_ERROR_UNKNOWN : result_of(status);
}

static bool may_fall_back(void)
{
    return chosen_compiler() == COMPILER_AUTO && vendor_linker_path();
}

CUresult check_ptx(const struct link_input *input, struct load_options *options)
{
    CUresult result = check_version(input, options);
    if (result || chosen_compiler() == COMPILER_VENDOR)
        return result;
    const struct host_modes modes = host_modes_reset();
    struct jit_result output;
    enum jit_status status =
        jit_check(&(struct jit_source){input->name, input->data, input->size}, &options->jit, &output);
    /* What our compiler cannot translate is for the link to refuse, or to pass on. */
    if (status && status != JIT_UNSUPPORTED && !(may_fall_back() && vendor_accepts(input, &options->jit)))
        result = report(status, &output, options);
    jit_result_free(&output);
    host_modes_restore(&modes);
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
    return job->was_cached = !wants_report && cache_load(job->cache, key, &job->cubin, &job->size);
}

enum { LABEL_BYTES = 128 };

struct kernel_name {
    char text[LABEL_BYTES];
};

static struct kernel_name first_kernel_of(const struct job *job)
{
    static const char directive[] = ".entry ";
    struct kernel_name first;
    const char *name = NULL;
    for (size_t i = 0; i < job->count && !name; i++)
        if (job->inputs[i].type == CU_JIT_INPUT_PTX)
            name = strstr(job->inputs[i].data, directive);
    name = name ? name + strlen(directive) : "";
    snprintf(first.text, sizeof first.text, "%.*s", (int)strcspn(name, "( \t\r\n{"), name);
    return first;
}

static void keep_in_cache(const struct job *job, struct cache_key key, const char *compiler)
{
    char label[2 * LABEL_BYTES];
    snprintf(label, sizeof label, "sm_%u %s %s", job->options->jit.architecture, compiler, first_kernel_of(job).text);
    label[LABEL_BYTES - 1] = '\0';
    cache_store(job->cache, key, label, job->cubin, job->size);
}

/* The caller has found the library. */
static struct cache_key vendor_key_of(const struct job *job)
{
    struct stat file = {0};
    stat(vendor_linker_path(), &file);
    const int64_t build[] = {file.st_size, file.st_mtime};
    return key_of(job, build, sizeof build);
}

static CUresult run_vendor_compiler(struct job *job)
{
    struct cache_key key = vendor_key_of(job);
    if (found_in_cache(job, key))
        return CUDA_SUCCESS;
    CUresult result = vendor_link(job->inputs, job->count, job->options, &job->cubin, &job->size);
    if (!result)
        keep_in_cache(job, key, "vendor");
    return result;
}

/* If the library fails too, the caller's error log is left to our own message. */
static bool fall_back(struct job *job, const char *reason)
{
    log_note("compiling with %s, because our compiler refuses: %s", vendor_linker_path(), reason ?: "no reason");
    const struct jit_log errors = job->options->errors;
    job->options->errors = (struct jit_log){0};
    CUresult result = run_vendor_compiler(job);
    job->options->errors = errors;
    return !result;
}

static enum jit_status run_jit(const struct job *job, struct jit_result *output)
{
    *output = (struct jit_result){0};
    struct jit_source *sources = calloc(job->count, sizeof *sources);
    if (!sources)
        return JIT_OUT_OF_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < job->count; i++)
        if (job->inputs[i].type == CU_JIT_INPUT_PTX)
            sources[count++] = (struct jit_source){job->inputs[i].name, job->inputs[i].data, job->inputs[i].size};
    enum jit_status status = jit_compile(sources, count, &job->options->jit, output);
    free(sources);
    return status;
}

/* NVIDIA's compiler would leave that call to the driver, and then none of the module's kernels would load. */
static bool calls_what_driver_lacks(const struct job *job)
{
    for (size_t i = 0; i < job->count; i++)
        if (device_api_lack_in(job->inputs[i].data, job->inputs[i].size))
            return true;
    return false;
}

/* The job holds a cubin that lacks some of its kernels. If the fallback fails too, the cache remembers that under both
 * compilers' builds, so that it is not tried at each start. */
static void complete_partial(struct job *job, const char *reason)
{
    if (!may_fall_back() || calls_what_driver_lacks(job))
        return;
    struct job other = *job;
    struct cache_key both_failed = vendor_key_of(job);
    cache_key_add(&both_failed, jit_build_id(), strlen(jit_build_id()));
    if (found_in_cache(&other, both_failed) || fall_back(&other, reason)) {
        free(job->cubin);
        *job = other;
    } else {
        keep_in_cache(job, both_failed, "partial");
    }
}

static CUresult run_native_compiler(struct job *job)
{
    struct cache_key key = key_of(job, jit_build_id(), strlen(jit_build_id()));
    if (found_in_cache(job, key)) {
        if (memmem(job->cubin, job->size, CUBIN_REFUSALS_NAME, sizeof CUBIN_REFUSALS_NAME))
            complete_partial(job, "some of the kernels");
        return CUDA_SUCCESS;
    }
    struct jit_result output;
    enum jit_status status = run_jit(job, &output);
    CUresult result = CUDA_SUCCESS;
    if (!status || status == JIT_OUT_OF_MEMORY || !may_fall_back() || !fall_back(job, output.error_log))
        result = report(status, &output, job->options);
    if (!status) {
        job->cubin = output.cubin;
        job->size = output.cubin_bytes;
        output.cubin = NULL;
        keep_in_cache(job, key, "native");
        if (output.error_log)
            complete_partial(job, output.error_log);
    }
    jit_result_free(&output);
    return result;
}

/* Our compiler leaves libcudadevrt out, since the driver supplies its functions. */
static bool is_needless(const struct job *job, const struct link_input *input)
{
    return job->count > 1 && input->type == CU_JIT_INPUT_LIBRARY && is_device_library_archive(input->data, input->size);
}

static CUresult run_compilers(struct job *job)
{
    bool all_ptx = true;
    for (size_t i = 0; i < job->count; i++) {
        CUresult result = check_version(&job->inputs[i], job->options);
        if (result)
            return result;
        all_ptx &= job->inputs[i].type == CU_JIT_INPUT_PTX || is_needless(job, &job->inputs[i]);
    }

    enum compiler_choice choice = chosen_compiler();
    if (choice == COMPILER_MISSPELLED)
        return load_failed(job->options, CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
                           "DOORBELL_JIT is `%s`; it must be auto, native or vendor", VARIABLE("DOORBELL_JIT"));
    if (all_ptx && choice != COMPILER_VENDOR)
        return run_native_compiler(job);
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
    uint64_t start_ticks = recording ? ticks_now() : 0;
    CUresult result = run_compilers(&job);
    if (recording)
        journal_note(job.was_cached ? NOTE_CACHE_HIT : NOTE_COMPILATION, 0, 0, start_ticks, first_kernel_of(&job).text);
    options->milliseconds += milliseconds_now() - start;
    host_modes_restore(&modes);
    if (options->wall_time)
        memcpy(options->wall_time, &options->milliseconds, sizeof options->milliseconds);
    *cubin = job.cubin;
    *size = job.size;
    return result;
}
