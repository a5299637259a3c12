#include "libcuda/module/managed_variables.h"

#include "libcuda/memory/allocation.h"
#include "libcuda/memory/guard.h"

#include <search.h>
#include <string.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct managed_variable *)a)->name, ((const struct managed_variable *)b)->name);
}

struct managed_variable *managed_find(managed_variables *variables, const char *name)
{
    struct managed_variable **found = tfind(&(struct managed_variable){name}, &variables->by_name, compare_names);
    return found ? *found : NULL;
}

static CUresult enter(managed_variables *variables, const char *name, struct piece piece)
{
    struct managed_variable *variable = malloc(sizeof *variable);
    if (variable) {
        *variable = (struct managed_variable){name, piece};
        if (tsearch(variable, &variables->by_name, compare_names))
            return CUDA_SUCCESS;
    }
    free(variable);
    memory_remove(piece.address, NULL);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult managed_create(managed_variables *variables, const struct cubin *cubin, const struct cubin_symbol *symbol,
                        struct device *device)
{
    if (managed_find(variables, symbol->name))
        return CUDA_SUCCESS;
    struct piece piece;
    size_t bytes = MAX(symbol->size, 1);
    TRY(heap_allocate(&host_heap, bytes + guard_narrow_bytes(), &piece));
    const char *initial = cubin->sections[symbol->section].data;
    CUresult result = heap_write(&piece, 0, initial ? initial + symbol->offset : NULL, symbol->size);
    if (!result)
        result = memory_insert(&(struct allocation){piece.address, bytes, ALLOCATION_MANAGED, CU_MEM_ATTACH_GLOBAL,
                                                    .device = device, .piece = piece});
    if (!result)
        result = enter(variables, symbol->name, piece);
    if (result)
        heap_free(&piece);
    return result;
}

/* The variables of a section that are still to be relocated, by their offsets in it. */
static struct range_node *take_unrelocated(managed_variables *variables, const struct cubin *cubin, uint32_t section)
{
    struct range_node *tree = NULL;
    for (uint32_t i = 0; i < cubin->symbol_count; i++) {
        const struct cubin_symbol *symbol = &cubin->symbols[i];
        struct range range = {symbol->offset, symbol->size};
        if (!symbol->is_managed || symbol->section != section || !range.bytes || range_tree_find(tree, range))
            continue;
        struct managed_variable *variable = managed_find(variables, symbol->name);
        if (!variable || variable->is_relocated)
            continue;
        variable->is_relocated = true;
        variable->in_section = (struct range_node){range};
        range_tree_insert(&tree, &variable->in_section);
    }
    return tree;
}

void managed_relocate(managed_variables *variables, const struct cubin *cubin, uint32_t index, const char *contents)
{
    const struct cubin_section *section = &cubin->sections[index];
    struct range_node *tree = section->kind == CUBIN_GLOBAL ? take_unrelocated(variables, cubin, index) : NULL;
    for (uint32_t i = 0; tree && i < section->relocation_count; i++) {
        const struct cubin_relocation *relocation = &section->relocations[i];
        const struct range_node *found = range_tree_find(tree, (struct range){relocation->offset, 1});
        if (!found)
            continue;
        uint64_t inside = relocation->offset - found->range.start;
        memcpy((char *)CONTAINER_OF(found, struct managed_variable, in_section)->piece.address + inside,
               contents + relocation->offset,
               MIN(cubin_relocation_bytes(relocation->type), found->range.bytes - inside));
    }
}

static void free_variable(void *item)
{
    struct managed_variable *variable = item;
    memory_remove(variable->piece.address, NULL);
    heap_free(&variable->piece);
    free(variable);
}

void managed_variables_free(managed_variables *variables)
{
    tdestroy(variables->by_name, free_variable);
    variables->by_name = NULL;
}
