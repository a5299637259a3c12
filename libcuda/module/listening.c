/* Whether a kernel may listen to the host while it runs. Only a process with managed memory asks. */
#include "libcuda/module/nesting.h"
#include "sass/sass.h"

#include <stdlib.h>

/* The code that a launch may run. Both arrays have room for all sections. */
struct code_list {
    uint32_t *sections, count;
    bool *is_listed;
};

static void add_section(struct code_list *list, uint32_t section)
{
    if (!list->is_listed[section])
        list->sections[list->count++] = section;
    list->is_listed[section] = true;
}

static bool search(const struct module_function *function, struct code_list *list)
{
    const struct cubin *cubin = function->cubin;
    add_section(list, function->source->code);
    for (uint32_t i = 0; function_is_parent(&function->function) && i < cubin->kernel_count; i++)
        if (function->module->nesting->is_child[i])
            add_section(list, cubin->kernels[i].code);
    for (uint32_t next = 0; next < list->count; next++) {
        const struct cubin_section *code = &cubin->sections[list->sections[next]];
        if (code->data && sass_listens(function->device->gpu->target, code->data, code->size / SASS_INSTRUCTION_BYTES))
            return true;
        for (uint32_t i = 0; i < code->relocation_count; i++) {
            uint32_t named = cubin->symbols[code->relocations[i].symbol].section;
            if (named != CUBIN_NONE && cubin->sections[named].kind == CUBIN_CODE)
                add_section(list, named);
        }
    }
    return false;
}

static enum hearing find_hearing(const struct module_function *function)
{
    size_t count = function->cubin->section_count;
    struct code_list list = {calloc(count, sizeof *list.sections), 0, calloc(count, sizeof *list.is_listed)};
    enum hearing hearing = HEARING_UNKNOWN;
    if (list.sections && list.is_listed)
        hearing = search(function, &list) ? HEARING_LISTENS : HEARING_DEAF;
    free(list.sections);
    free(list.is_listed);
    return hearing;
}

bool function_listens(const struct function *function)
{
    struct module_function *loaded = CONTAINER_OF(function, struct module_function, function);
    if (UNLIKELY(loaded->hearing == HEARING_UNKNOWN))
        loaded->hearing = find_hearing(loaded);
    return loaded->hearing != HEARING_DEAF;
}
