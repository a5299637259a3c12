/* A module's texture and surface references, and where each of its kernels wants their handles. */
#include "libcuda/module/module.h"
#include "libcuda/texture/reference.h"

CUresult module_reference_at(struct module *module, uint32_t index, struct reference **reference)
{
    const struct cubin_symbol *symbol = &module->cubin->symbols[index];
    if (!module->references)
        module->references = calloc(module->cubin->symbol_count, sizeof *module->references);
    if (!module->references)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!module->references[index])
        module->references[index] =
            reference_create(symbol->kind == CUBIN_TEXTURE ? MAGIC_TEXTURE_REFERENCE : MAGIC_SURFACE_REFERENCE,
                             symbol->name, module->context);
    *reference = module->references[index];
    return *reference ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

void module_free_references(struct module *module)
{
    for (uint32_t i = 0; module->references && i < module->cubin->symbol_count; i++)
        if (module->references[i])
            reference_destroy(module->references[i]);
    free(module->references);
}

static CUresult find_reference(struct module_function *function, struct cubin_reference wanted,
                               struct function_reference *found)
{
    const struct cubin_kernel *source = function->source;
    found->offset = wanted.offset - source->parameter_base;
    if (wanted.symbol == CUBIN_NONE)
        return fail(CUDA_ERROR_NOT_SUPPORTED,
                    "`%s` uses a separate sampler (texmode_independent), which is not supported", source->name);
    if (found->offset + sizeof(uint32_t) > TARGET_MAX_PARAMETER_BYTES)
        return fail(CUDA_ERROR_NOT_SUPPORTED,
                    "the parameters of `%s` and 4 bytes for each of its references exceed %d bytes", source->name,
                    TARGET_MAX_PARAMETER_BYTES);
    return module_reference_at(function->module, wanted.symbol, &found->reference);
}

CUresult function_find_references(struct module_function *function)
{
    const struct cubin_kernel *source = function->source;
    struct function *launched = &function->function;
    if (!source->reference_count)
        return CUDA_SUCCESS;
    if (!launched->references)
        launched->references = calloc(source->reference_count, sizeof *launched->references);
    if (!launched->references)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < source->reference_count; i++) {
        TRY(find_reference(function, source->references[i], &launched->references[i]));
        launched->kernel.parameter_bytes =
            MAX(launched->kernel.parameter_bytes, launched->references[i].offset + sizeof(uint32_t));
    }
    launched->reference_count = source->reference_count;
    return CUDA_SUCCESS;
}
