/* A libFuzzer target: reads any bytes as a cubin, and then trusts the description as the loader does. */
#include "image/cubin.h"
#include "image/device_api.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void load_section(const struct cubin *cubin, const struct cubin_section *section)
{
    require(section->kernel == CUBIN_NONE || section->kernel < cubin->kernel_count);
    require(section->data || !section->relocation_count);
    void *copy = section->data ? memcpy(malloc(section->size), section->data, section->size) : NULL;
    for (uint32_t index = 0; index < section->relocation_count; index++) {
        const struct cubin_relocation *relocation = &section->relocations[index];
        bool is_known = cubin_relocate(copy, relocation, cubin->symbols[relocation->symbol].offset);
        require(is_known == (cubin_relocation_bytes(relocation->type) != 0));
    }
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cubin cubin;
    struct image_error error;
    require(!is_device_library_archive(bytes, size) || holds_device_library(bytes, size));
    bool calls_runtime = device_api_lack_in(bytes, size) || device_api_launches_in(bytes, size);
    require(!calls_runtime || memmem(bytes, size, "cuda", strlen("cuda")));
    if (!cubin_read(bytes, size, &cubin, &error))
        return 0;
    for (uint32_t index = 0; index < cubin.section_count; index++)
        load_section(&cubin, &cubin.sections[index]);
    for (const struct cubin_symbol *symbol = cubin.symbols; symbol < cubin.symbols + cubin.symbol_count; symbol++)
        require(symbol->section == CUBIN_NONE || symbol->offset + symbol->size <= cubin.sections[symbol->section].size);
    for (const struct cubin_kernel *kernel = cubin.kernels; kernel < cubin.kernels + cubin.kernel_count; kernel++) {
        require(cubin_find(&cubin, kernel->name, CUBIN_KERNEL) && cubin.sections[kernel->code].data);
        require(kernel->own_bank == CUBIN_NONE || cubin.sections[kernel->own_bank].kind == CUBIN_CONSTANT);
        for (uint32_t index = 0; index < kernel->parameter_count; index++)
            require(kernel->parameters[index].offset + kernel->parameters[index].size <= kernel->parameter_bytes);
    }
    cubin_free(&cubin);
    return 0;
}
