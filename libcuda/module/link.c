#include "libcuda/module/link.h"

#include <stdlib.h>
#include <string.h>

static HANDLE_POOL(link_handles);

/* Makes `input` the PTX of a fatbin if it has any that fits, since our own compiler can link that. */
static CUresult take_ptx_from_fatbin(struct link *link, struct link_input *input)
{
    struct fatbin fatbin;
    struct image_error error;
    if (!fatbin_read(input->data, input->size, &fatbin, &error))
        return image_unreadable(&error, &link->options);
    struct selection_rules rules =
        selection_rules_from_environment(link->options.jit.architecture, ptx_version_limit());
    rules.force_ptx = true;
    const struct fatbin_entry *entry = select_image(&fatbin, &rules).entry;

    void *text;
    size_t length;
    CUresult result = CUDA_SUCCESS;
    if (entry && !fatbin_extract(entry, &text, &length, &error)) {
        result = image_unreadable(&error, &link->options);
    } else if (entry) {
        free((void *)input->data);
        *input = (struct link_input){CU_JIT_INPUT_PTX, input->name, text, length};
    }
    fatbin_free(&fatbin);
    return result;
}

static CUresult check_input(struct link *link, struct link_input *input)
{
    if (input->type == CU_JIT_INPUT_FATBINARY)
        TRY(take_ptx_from_fatbin(link, input));
    if (input->type == CU_JIT_INPUT_CUBIN && image_identify(input->data, input->size) != IMAGE_CUBIN)
        return load_failed(&link->options, CUDA_ERROR_INVALID_IMAGE, "%s is no cubin", input->name);
    if (input->type != CU_JIT_INPUT_PTX)
        return CUDA_SUCCESS;
    if (selection_rules_from_environment(link->options.jit.architecture, 0).disable_ptx)
        return fail(CUDA_ERROR_JIT_COMPILATION_DISABLED, "CUDA_DISABLE_PTX_JIT forbids compiling PTX for a link");
    input->size = strlen(input->data);
    TRY(check_ptx_opening(input->data, input->size, &link->options));
    return check_ptx(input, &link->options);
}

static void free_input(const struct link_input *input)
{
    free((void *)input->name);
    free((void *)input->data);
}

/* One cubin that is linked already needs no linker. */
static bool is_finished(const struct link *link)
{
    const struct link_input *input = link->inputs.items;
    struct cubin cubin;
    struct image_error error;
    if (link->inputs.count != 1 || input->type != CU_JIT_INPUT_CUBIN ||
        !cubin_read(input->data, input->size, &cubin, &error))
        return false;
    bool finished = !cubin.is_relocatable && image_sass_fits(cubin.target, link->options.jit.architecture);
    cubin_free(&cubin);
    return finished;
}

CUresult link_create(const struct load_options *options, CUlinkState *handle)
{
    struct link *link = handle_create(&link_handles, sizeof *link);
    if (!link)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *link = (struct link){MAGIC_LINK, *options};
    *handle = (CUlinkState)link;
    return CUDA_SUCCESS;
}

CUresult link_add(struct link *link, CUjitInputType type, const void *data, size_t size, const char *name)
{
    char *copy = calloc(1, size + 1);
    struct link_input input = {type, strdup(name ? name : "input"), copy, size};
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    if (copy && input.name && ARRAY_RESERVE(&link->inputs, link->inputs.count + 1)) {
        memcpy(copy, data, size);
        result = check_input(link, &input);
    }
    if (result)
        free_input(&input);
    else
        link->inputs.items[link->inputs.count++] = input;
    return result;
}

CUresult link_complete(struct link *link, void **cubin, size_t *size)
{
    char nothing[] = ".version 6.3\n.target sm_75\n.address_size 64\n";
    if (!link->inputs.count)
        TRY(link_add(link, CU_JIT_INPUT_PTX, nothing, sizeof nothing, NULL));
    bool finished = is_finished(link);
    if (!finished && !link->cubin)
        TRY(compile_and_link(link->inputs.items, link->inputs.count, &link->options, &link->cubin, &link->size));
    *cubin = finished ? (void *)link->inputs.items->data : link->cubin;
    if (size)
        *size = finished ? link->inputs.items->size : link->size;
    return CUDA_SUCCESS;
}

void link_destroy(struct link *link)
{
    ARRAY_FOR_EACH (input, &link->inputs)
        free_input(input);
    ARRAY_FREE(&link->inputs);
    free(link->cubin);
    handle_end(&link_handles, link);
}
