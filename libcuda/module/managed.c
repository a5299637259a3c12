#include "libcuda/module/managed.h"

#include "libcuda/memory.h"

#include <string.h>

struct managed_variable *managed_find(managed_variables *variables, const char *name)
{
    ARRAY_FOR_EACH (variable, variables)
        if (!strcmp(variable->name, name))
            return variable;
    return NULL;
}

CUresult managed_create(managed_variables *variables, const struct cubin *cubin, const struct cubin_symbol *symbol,
                        struct device *device)
{
    if (managed_find(variables, symbol->name))
        return CUDA_SUCCESS;
    if (!ARRAY_RESERVE(variables, variables->count + 1))
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct piece piece;
    size_t bytes = MAX(symbol->size, 1);
    TRY(heap_allocate(&host_heap, bytes, &piece));
    const char *initial = cubin->sections[symbol->section].data;
    CUresult result = heap_write(&piece, 0, initial ? initial + symbol->offset : NULL, symbol->size);
    if (!result)
        result = memory_insert(&(struct allocation){piece.address, bytes, ALLOCATION_MANAGED, CU_MEM_ATTACH_GLOBAL,
                                                    .device = device, .piece = piece});
    if (result)
        heap_free(&piece);
    else
        variables->items[variables->count++] = (struct managed_variable){symbol->name, piece};
    return result;
}

void managed_relocate(managed_variables *variables, const struct cubin *cubin, uint32_t index, const char *contents)
{
    const struct cubin_section *section = &cubin->sections[index];
    ARRAY_FOR_EACH (variable, variables) {
        const struct cubin_symbol *symbol = cubin_find(cubin, variable->name, CUBIN_VARIABLE);
        if (variable->is_relocated || !symbol || symbol->section != index)
            continue;
        variable->is_relocated = true;
        for (uint32_t i = 0; i < section->relocation_count; i++) {
            uint64_t at = section->relocations[i].offset, inside = at - symbol->offset;
            if (inside < symbol->size)
                memcpy((char *)variable->piece.address + inside, contents + at,
                       MIN(cubin_relocation_bytes(section->relocations[i].type), symbol->size - inside));
        }
    }
}

void managed_variables_free(managed_variables *variables)
{
    ARRAY_FOR_EACH (variable, variables) {
        memory_remove(variable->piece.address, NULL);
        heap_free(&variable->piece);
    }
    ARRAY_FREE(variables);
}
