#include "libcuda/module/nesting.h"

#include "image/device_api.h"
#include "libcuda/module/library.h"
#include "libcuda/module/nested_abi.h"

#include <stdlib.h>
#include <string.h>

/* nested.ptx, compiled by embed_ptx. */
extern const unsigned char *const nested_cubins[TARGET_COUNT];

/* A relocation needs some address for a function that nothing can reach. */
#define NOWHERE ((uint64_t)KMD_BANK_ALIGNMENT)

struct nesting_hooks nesting_hooks;

static bool is_undefined(const struct cubin_symbol *symbol)
{
    return symbol->section == CUBIN_NONE;
}

static bool calls_runtime(const struct cubin *cubin)
{
    for (const struct cubin_symbol *symbol = cubin->symbols; symbol < cubin->symbols + cubin->symbol_count; symbol++)
        if (is_undefined(symbol) && (is_device_api_system_call(symbol->name) || device_api_routine(symbol->name)))
            return true;
    return false;
}

/* The driver's functions take the place of libcudadevrt's too. */
static const char *routine_of(const struct cubin_symbol *symbol)
{
    return is_undefined(symbol) || symbol->kind == CUBIN_FUNCTION ? device_api_routine(symbol->name) : NULL;
}

static bool names_child(const struct cubin *cubin, const struct cubin_relocation *relocation)
{
    return cubin->symbols[relocation->symbol].kind == CUBIN_KERNEL && cubin_relocation_is_descriptor(relocation->type);
}

/* ---- Who calls the runtime ---- */

/* A walk along the relocations, from code to the functions that it names. */
struct walk {
    const struct cubin *cubin;
    bool *is_seen; /* by section */
    uint32_t *queue, count;
    struct code_needs needs;
    const char *lacking; /* the name of a function that the driver does not supply */
};

static CUresult walk_begin(struct walk *walk, const struct cubin *cubin)
{
    *walk = (struct walk){cubin, calloc(cubin->section_count + 1, sizeof *walk->is_seen),
                          calloc(cubin->section_count + 1, sizeof *walk->queue)};
    return walk->is_seen && walk->queue ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static void walk_end(struct walk *walk)
{
    free(walk->is_seen);
    free(walk->queue);
}

static void visit_section(struct walk *walk, uint32_t section)
{
    if (!walk->is_seen[section])
        walk->queue[walk->count++] = section;
    walk->is_seen[section] = true;
}

static void visit(struct walk *walk, const struct cubin_symbol *symbol)
{
    const char *routine = routine_of(symbol);
    if (routine) {
        walk->needs.services |= SERVICE_NESTING | (strcmp(routine, "Malloc") ? 0 : SERVICE_MALLOC);
        walk->needs.stack = true;
    } else if (device_api_lack(symbol->name) || (is_undefined(symbol) && is_device_api_system_call(symbol->name))) {
        walk->lacking = walk->lacking ?: symbol->name;
    } else if (symbol->kind == CUBIN_FUNCTION && !is_undefined(symbol)) {
        visit_section(walk, symbol->section);
    }
}

static void walk_on(struct walk *walk)
{
    for (uint32_t done = 0; done < walk->count; done++) {
        const struct cubin_section *section = &walk->cubin->sections[walk->queue[done]];
        for (uint32_t i = 0; i < section->relocation_count; i++)
            visit(walk, &walk->cubin->symbols[section->relocations[i].symbol]);
    }
}

/* Code has its own address for returns and jumps, and loads that of an external function in order to call it. */
static bool takes_address(const struct cubin *cubin, uint32_t section, const struct cubin_relocation *relocation)
{
    const struct cubin_symbol *symbol = &cubin->symbols[relocation->symbol];
    if (relocation->addend || relocation->type == CUBIN_RELOCATE_CALL || relocation->type == CUBIN_RELOCATE_OLD_CALL)
        return false;
    return cubin->sections[section].kind != CUBIN_CODE || !routine_of(symbol);
}

static void survey(struct nesting *nesting, struct walk *walk)
{
    const struct cubin *cubin = walk->cubin;
    for (uint32_t index = 0; index < cubin->section_count; index++) {
        const struct cubin_section *section = &cubin->sections[index];
        for (uint32_t i = 0; i < section->relocation_count; i++) {
            const struct cubin_symbol *symbol = &cubin->symbols[section->relocations[i].symbol];
            if (names_child(cubin, &section->relocations[i])) {
                nesting->is_child[symbol->kernel] = true;
                nesting->stack_bytes = MAX(nesting->stack_bytes, known_stack_bytes(&cubin->kernels[symbol->kernel]));
            } else if (takes_address(cubin, index, &section->relocations[i])) {
                visit(walk, symbol);
            }
        }
    }
    walk_on(walk);
    nesting->anyone = walk->needs;
}

CUresult nesting_start(struct module *module)
{
    const struct cubin *cubin = module->cubin;
    if (!calls_runtime(cubin))
        return CUDA_SUCCESS;
    struct nesting *nesting = module->nesting = calloc(1, sizeof *nesting);
    if (!nesting || !(nesting->is_child = calloc(cubin->kernel_count + 1, sizeof *nesting->is_child)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    size_t bytes = MAX(cubin->kernel_count, 1) * sizeof(struct child);
    TRY(heap_allocate(&module->context->device->heap, bytes, &nesting->children));
    TRY(heap_write(&nesting->children, 0, NULL, bytes));

    struct walk walk;
    CUresult result = walk_begin(&walk, cubin);
    if (!result)
        survey(nesting, &walk);
    walk_end(&walk);
    return result;
}

void nesting_end(struct module *module)
{
    struct nesting *nesting = module->nesting;
    if (!nesting)
        return;
    if (nesting->children.address)
        heap_free(&nesting->children);
    free(nesting->is_child);
    free(nesting);
    module->nesting = NULL;
}

/* A parent holds the stacks for all its descendants, since they cannot grow while it is pending. */
CUresult nesting_add_needs(struct module_function *function, struct code_needs *needs)
{
    const struct nesting *nesting = function->module->nesting;
    struct walk walk;
    CUresult result = walk_begin(&walk, function->cubin);
    if (!result) {
        visit_section(&walk, function->source->code);
        walk_on(&walk);
    }
    walk_end(&walk);
    TRY(result);
    if (walk.lacking)
        return fail(CUDA_ERROR_NOT_SUPPORTED, "`%s` calls `%s`, but a kernel cannot %s here; do that from the host",
                    function->source->name, walk.lacking, device_api_lack(walk.lacking) ?: "make that call");
    needs->services |= walk.needs.services | nesting->anyone.services;
    needs->stack |= walk.needs.stack || nesting->anyone.stack;
    if (needs->services & SERVICE_NESTING)
        function->function.stack_bytes =
            MAX(known_stack_bytes(function->source), nesting->stack_bytes) + NESTING_STACK_BYTES + NOTES_BYTES;
    return CUDA_SUCCESS;
}

/* ---- Where the calls go ---- */

struct routines {
    struct context_hook hook;
    struct module *module; /* it ends with the context's others */
};

static void end_routines(struct context_hook *hook)
{
    free(CONTAINER_OF(hook, struct routines, hook));
}

static CUresult find_routines(struct context *context, struct module **module)
{
    if (!context->parts[PART_NESTED_ROUTINES]) {
        struct routines *routines = calloc(1, sizeof *routines);
        CUresult result =
            routines ? module_create_builtin(context, nested_cubins, &routines->module) : CUDA_ERROR_OUT_OF_MEMORY;
        if (result) {
            free(routines);
            return result;
        }
        routines->hook.ending = end_routines;
        context_attach(context, PART_NESTED_ROUTINES, &routines->hook);
    }
    *module = CONTAINER_OF(context->parts[PART_NESTED_ROUTINES], struct routines, hook)->module;
    if ((*module)->sections)
        return CUDA_SUCCESS;
    TRY(module_place(*module));
    for (uint32_t i = 0; i < (*module)->cubin->section_count; i++)
        OBSERVE(code_is_internal, (*module)->sections[i].address);
    return CUDA_SUCCESS;
}

CUresult nesting_resolve(struct module *module, const struct cubin_relocation *relocation, uint64_t *address)
{
    const struct cubin_symbol *symbol = &module->cubin->symbols[relocation->symbol];
    const char *routine = routine_of(symbol);
    struct module *routines;
    *address = 0;
    if (names_child(module->cubin, relocation)) {
        *address = module->nesting->children.address + symbol->kernel * sizeof(struct child);
    } else if (routine) {
        TRY(find_routines(module->context, &routines));
        if (!is_undefined(symbol) && !strcmp(routine, "Memset3DAsync")) /* the JIT leaves them undefined */
            routine = "Memset3DAsyncForPtxas";
        *address = module_symbol_address(routines, cubin_find(routines->cubin, routine, CUBIN_FUNCTION));
    } else if (is_undefined(symbol) && is_device_api_system_call(symbol->name)) {
        *address = NOWHERE;
    }
    return CUDA_SUCCESS;
}

/* ---- Children ---- */

static int attribute_of(const struct module_function *function, CUfunction_attribute attribute)
{
    int value = 0;
    return function_get_attribute(function, attribute, &value) ? 0 : value;
}

/* Texture references are bound under a lock that the launch of a child cannot take. */
static bool can_be_launched(const struct module_function *function)
{
    return function && function->is_loaded && !function->function.reference_count;
}

CUresult nesting_describe(const struct module_function *function)
{
    const struct nesting *nesting = function->module ? function->module->nesting : NULL;
    size_t index = function->source - function->cubin->kernels;
    if (!nesting || !nesting->is_child[index] || !can_be_launched(function))
        return CUDA_SUCCESS;
    struct child child = {
        .shared_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .constant_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES),
        .local_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
        .max_threads = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .registers = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .ptx_version = attribute_of(function, CU_FUNC_ATTRIBUTE_PTX_VERSION),
        .binary_version = attribute_of(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION),
        .max_dynamic_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .carveout = attribute_of(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
        .parameter_bytes = function->function.parameter_bytes,
        .resident_warps = function->function.kernel.resident_warps,
    };
    for (size_t axis = 0; axis < COUNT_OF(child.cluster); axis++)
        child.cluster[axis] =
            function->function.grid_counts_clusters ? 1 : MAX(function->function.required_cluster[axis], 1);
    return heap_write(&nesting->children, index * sizeof child, &child, sizeof child);
}

/* One that makes an unsupported call stays unloaded, and launching it is an error in its parent. */
static CUresult load_children(struct module *module)
{
    for (uint32_t index = 0; index < module->cubin->kernel_count; index++) {
        struct module_function *function;
        if (!module->nesting->is_child[index])
            continue;
        TRY(module_function_at(module, index, &function));
        CUresult result = function_place(function);
        TRY(result == CUDA_ERROR_NOT_SUPPORTED ? CUDA_SUCCESS : result);
        function_inherit_from_library(function);
        TRY(nesting_describe(function));
        module->nesting->services |= function->services;
    }
    module->nesting->is_ready = true;
    return CUDA_SUCCESS;
}

CUresult nesting_prepare(struct module *module)
{
    if (!module->nesting->is_ready) {
        lock_take(&modules_lock);
        CUresult result = module->nesting->is_ready ? CUDA_SUCCESS : load_children(module);
        lock_give(&modules_lock);
        TRY(result);
    }
    TRY(device_runtime_prepare(module->context, module->nesting->services));
    return nesting_hooks.prepare(module->context);
}

struct module_function *nesting_child_at(const struct module *module, uint64_t address)
{
    uint64_t offset = address - module->nesting->children.address, index = offset / sizeof(struct child);
    if (offset % sizeof(struct child) || index >= module->cubin->kernel_count || !module->nesting->is_child[index])
        return NULL;
    return can_be_launched(module->functions[index]) ? module->functions[index] : NULL;
}
