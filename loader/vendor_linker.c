#include "loader/vendor_linker.h"

#include "image/image.h"
#include "util/log.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* Values of nvJitLink.h. Every function gives 0 on success. */
enum vendor_input { VENDOR_CUBIN = 1, VENDOR_PTX, VENDOR_LTO_IR, VENDOR_FATBIN, VENDOR_OBJECT, VENDOR_LIBRARY };

/* Each product of a link is fetched with a pair of calls. */
struct vendor_output {
    int (*measure)(void *link, size_t *size);
    int (*fetch)(void *link, void *data);
};

static struct {
    const char *path;
    int (*create)(void **link, uint32_t option_count, const char *const *options);
    int (*add)(void *link, enum vendor_input type, const void *data, size_t size, const char *name);
    int (*complete)(void *link);
    int (*destroy)(void **link);
    struct vendor_output cubin, info_log, error_log;
} vendor;

static void open_library(void)
{
    static const char *const names[] = {"libnvJitLink.so.13", "libnvJitLink.so.12"};
    const struct {
        const char *name;
        void *slot;
    } functions[] = {
        {"nvJitLinkCreate", &vendor.create},
        {"nvJitLinkAddData", &vendor.add},
        {"nvJitLinkComplete", &vendor.complete},
        {"nvJitLinkDestroy", &vendor.destroy},
        {"nvJitLinkGetLinkedCubinSize", &vendor.cubin.measure},
        {"nvJitLinkGetLinkedCubin", &vendor.cubin.fetch},
        {"nvJitLinkGetInfoLogSize", &vendor.info_log.measure},
        {"nvJitLinkGetInfoLog", &vendor.info_log.fetch},
        {"nvJitLinkGetErrorLogSize", &vendor.error_log.measure},
        {"nvJitLinkGetErrorLog", &vendor.error_log.fetch},
    };
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !library; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void **slot = functions[i].slot;
        *slot = dlsym(library, functions[i].name);
        if (!*slot) {
            log_error("the installed libnvJitLink has no %s; install a newer one", functions[i].name);
            return;
        }
    }
    Dl_info place;
    if (dladdr(vendor.create, &place))
        vendor.path = place.dli_fname;
}

const char *vendor_linker_path(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return vendor.path;
}

/* Gives a copy that ends with a NUL, or NULL if there is nothing. */
static void *fetch_output(void *link, const struct vendor_output *output, size_t *size)
{
    void *data = output->measure(link, size) || !*size ? NULL : calloc(1, *size + 1);
    if (data && output->fetch(link, data)) {
        free(data);
        return NULL;
    }
    return data;
}

/* The linker takes PTX for sm_90a only if it is told that target. */
static enum target_variant variant_of(const struct link_input *inputs, size_t count)
{
    enum target_variant variant = TARGET_PLAIN;
    for (size_t i = 0; i < count; i++) {
        unsigned version;
        struct image_target target;
        if (inputs[i].type == CU_JIT_INPUT_PTX &&
            image_read_ptx_header(inputs[i].data, inputs[i].size, &version, &target))
            variant = MAX(variant, target.variant);
    }
    return variant;
}

static int create_link(void **link, const struct link_input *inputs, size_t count, const struct jit_options *jit)
{
    enum { MAX_OPTIONS = 6, OPTION_BYTES = 40 };
    char target[OPTION_BYTES], registers[OPTION_BYTES];
    snprintf(target, sizeof target, "-arch=sm_%u%s", jit->architecture,
             image_variant_suffix(variant_of(inputs, count)));
    snprintf(registers, sizeof registers, "-maxrregcount=%u", jit->max_registers);

    /* Its own cache would write NVIDIA's entries, and ours keeps the result anyway. */
    const char *options[MAX_OPTIONS] = {target, "-no-cache"};
    uint32_t option_count = 2;
    if (jit->max_registers)
        options[option_count++] = registers;
    if (jit->unoptimized)
        options[option_count++] = "-O0";
    if (jit->verbose)
        options[option_count++] = "-verbose";
    for (size_t i = 0; i < count; i++) {
        if (inputs[i].type == CU_JIT_INPUT_NVVM) {
            options[option_count++] = "-lto";
            break;
        }
    }
    return vendor.create(link, option_count, options);
}

bool vendor_accepts(const struct link_input *input, const struct jit_options *jit)
{
    void *link = NULL;
    bool accepts =
        !create_link(&link, input, 1, jit) && !vendor.add(link, VENDOR_PTX, input->data, input->size + 1, "input");
    if (link)
        vendor.destroy(&link);
    return accepts;
}

CUresult vendor_link(const struct link_input *inputs, size_t count, struct load_options *options, void **cubin,
                     size_t *size)
{
    static const enum vendor_input types[CU_JIT_NUM_INPUT_TYPES] = {
        [CU_JIT_INPUT_CUBIN] = VENDOR_CUBIN,      [CU_JIT_INPUT_PTX] = VENDOR_PTX,
        [CU_JIT_INPUT_FATBINARY] = VENDOR_FATBIN, [CU_JIT_INPUT_OBJECT] = VENDOR_OBJECT,
        [CU_JIT_INPUT_LIBRARY] = VENDOR_LIBRARY,  [CU_JIT_INPUT_NVVM] = VENDOR_LTO_IR,
    };
    void *link = NULL;
    int status = create_link(&link, inputs, count, &options->jit);
    bool all_ptx = true;
    for (size_t i = 0; i < count; i++) {
        bool is_ptx = inputs[i].type == CU_JIT_INPUT_PTX;
        all_ptx &= is_ptx;
        if (!status)
            status = vendor.add(link, types[inputs[i].type], inputs[i].data, inputs[i].size + is_ptx,
                                inputs[i].name ? inputs[i].name : "input");
    }
    CUresult failure = all_ptx ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_INVALID_IMAGE;
    if (!status) {
        failure = options->is_link ? CUDA_ERROR_UNKNOWN : failure;
        status = vendor.complete(link);
    }
    *cubin = status ? NULL : fetch_output(link, &vendor.cubin, size);

    size_t length;
    char *info = link ? fetch_output(link, &vendor.info_log, &length) : NULL;
    char *errors = link ? fetch_output(link, &vendor.error_log, &length) : NULL;
    jit_log_append(&options->info, info);
    CUresult result = CUDA_SUCCESS;
    if (!*cubin)
        result = load_failed(options, failure, "libnvJitLink failed with status %d: %s", status,
                             errors ? errors : "it gave no reason");
    free(info);
    free(errors);
    if (link)
        vendor.destroy(&link);
    return result;
}
