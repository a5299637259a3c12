#include "libcudart/registry.h"

#include "util/list.h"

#include <pthread.h>
#include <stdlib.h>

enum { FIRST_TABLE_BITS = 6, ADDRESS_BITS = 64 };
#define FIBONACCI_HASH 0x9e3779b97f4a7c15U /* 2^64 divided by the golden ratio */

struct fatbin {
    const void *wrapper; /* first, because programs take the handle for a pointer to it */
    _Atomic CUlibrary library;
    struct symbol *symbols;
    struct list link; /* in `waiting`, or in no list */
};

/* Open addressing, at most half full. A slot is written once. When the table grows, the old one stays, because a
 * look-up may still be reading it; all old tables together are smaller than the new one. */
struct table {
    struct table *smaller;
    unsigned bits;
    size_t used;
    struct symbol *_Atomic slots[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for writers of the table, the symbols and the list */
static struct table *_Atomic table;
static struct list waiting = LIST_EMPTY_VALUE(waiting); /* fatbins that eager loading has not come to */
static atomic_bool exiting;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A forked child unregisters its code when it exits, so it must not inherit a held lock. */
__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

/* ---- The table ---- */

static size_t slot_count(const struct table *of)
{
    return of ? (size_t)1 << of->bits : 0;
}

/* The symbol at this address, or null. `index` is its slot, or the empty one where it belongs. */
static struct symbol *probe(struct table *in, const void *host_address, size_t *index)
{
    *index = (uintptr_t)host_address * FIBONACCI_HASH >> (ADDRESS_BITS - in->bits);
    for (;; *index = (*index + 1) & (slot_count(in) - 1)) {
        struct symbol *symbol = in->slots[*index];
        if (!symbol || symbol->host_address == host_address)
            return symbol;
    }
}

static bool make_room(void)
{
    struct table *old = table;
    if (old && old->used < slot_count(old) / 2)
        return true;
    unsigned bits = old ? old->bits + 1 : FIRST_TABLE_BITS;
    struct table *larger = calloc(1, sizeof *larger + (sizeof *larger->slots << bits));
    if (!larger)
        return false;
    larger->smaller = old;
    larger->bits = bits;
    for (size_t i = 0, index; i < slot_count(old); i++) {
        struct symbol *symbol = old->slots[i];
        if (symbol && !probe(larger, symbol->host_address, &index)) {
            atomic_store_explicit(&larger->slots[index], symbol, memory_order_relaxed);
            larger->used++;
        }
    }
    table = larger;
    return true;
}

static struct symbol *find_or_add(const void *host_address)
{
    if (!make_room())
        return NULL;
    size_t index;
    struct symbol *symbol = probe(table, host_address, &index);
    if (!symbol && (symbol = calloc(1, sizeof *symbol))) {
        symbol->host_address = host_address;
        atomic_store_explicit(&table->slots[index], symbol, memory_order_release);
        table->used++;
    }
    return symbol;
}

struct symbol *registry_find(const void *host_address, enum symbol_kind kind)
{
    size_t index;
    struct table *current = table;
    struct symbol *symbol = current ? probe(current, host_address, &index) : NULL;
    return symbol && symbol->fatbin && symbol->kind == kind ? symbol : NULL;
}

/* ---- Registration ---- */

/* A template's instance has one host address but lies in the fatbin of each file that uses it. The first one serves. */
static void add_symbol(struct fatbin *fatbin, const void *host_address, const char *name, enum symbol_kind kind)
{
    take_lock();
    struct symbol *symbol = fatbin ? find_or_add(host_address) : NULL;
    if (symbol && !symbol->fatbin) {
        symbol->name = name;
        symbol->kind = kind;
        symbol->next_in_fatbin = fatbin->symbols;
        fatbin->symbols = symbol;
        atomic_store_explicit(&symbol->fatbin, fatbin, memory_order_release);
    }
    drop_lock();
    if (!symbol)
        log_error("no memory to register %s, so it cannot be used", name);
}

void **__cudaRegisterFatBinary(void *wrapper)
{
    struct fatbin *fatbin = calloc(1, sizeof *fatbin);
    if (fatbin) {
        fatbin->wrapper = wrapper;
        list_init(&fatbin->link);
    }
    return (void **)fatbin;
}

void __cudaRegisterFatBinaryEnd(void **handle)
{
    struct fatbin *fatbin = (struct fatbin *)handle;
    take_lock();
    if (fatbin && list_is_empty(&fatbin->link))
        list_append(&waiting, &fatbin->link);
    drop_lock();
}

void __cudaRegisterFunction(void **handle, const void *stub, UNUSED const char *device_function, const char *name,
                            UNUSED int thread_limit, UNUSED void *thread_index, UNUSED void *block_index,
                            UNUSED dim3 *block, UNUSED dim3 *grid, UNUSED int *warp_size)
{
    add_symbol((struct fatbin *)handle, stub, name, SYMBOL_KERNEL);
}

void __cudaRegisterVar(void **handle, void *shadow, UNUSED const char *device_variable, const char *name,
                       UNUSED int external, UNUSED size_t bytes, UNUSED int constant, UNUSED int global)
{
    add_symbol((struct fatbin *)handle, shadow, name, SYMBOL_VARIABLE);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, UNUSED const char *device_variable, const char *name,
                              UNUSED int external, UNUSED size_t bytes, UNUSED int constant, UNUSED int global)
{
    add_symbol((struct fatbin *)handle, pointer, name, SYMBOL_MANAGED);
}

static void note_exit(void)
{
    exiting = true;
}

/* Exit handlers run last in, first out, so this one runs before those that unregister today's fatbins. */
void registry_keep_at_exit(void)
{
    if (!exiting)
        atexit(note_exit);
}

/* This matters when a shared object is closed. At exit the code stays, for destructors that run later. */
void __cudaUnregisterFatBinary(void **handle)
{
    struct fatbin *fatbin = (struct fatbin *)handle;
    if (!fatbin || exiting)
        return;
    take_lock();
    for (struct symbol *symbol = fatbin->symbols; symbol; symbol = symbol->next_in_fatbin) {
        symbol->fatbin = NULL;
        symbol->kernel = NULL;
    }
    list_remove(&fatbin->link);
    drop_lock();
    if (fatbin->library)
        DRIVER(cuLibraryUnload)(fatbin->library);
    free(fatbin);
}

/* ---- Loading ---- */

/* If two threads race, both load and one library is dropped. */
static CUresult load(struct fatbin *fatbin)
{
    if (fatbin->library)
        return CUDA_SUCCESS;
    CUlibraryOption preserved = CU_LIBRARY_BINARY_IS_PRESERVED;
    void *yes = (void *)1;
    CUlibrary library, none = NULL;
    CUresult result = DRIVER(cuLibraryLoadData)(&library, fatbin->wrapper, NULL, NULL, 0, &preserved, &yes, 1);
    if (result)
        return result;
    if (!atomic_compare_exchange_strong(&fatbin->library, &none, library))
        return DRIVER(cuLibraryUnload)(library);
    registry_keep_at_exit();
    return CUDA_SUCCESS;
}

static cudaError_t library_of(struct fatbin *fatbin, CUlibrary *library)
{
    TRY(context_enter());
    REFUSE_IF(!fatbin, cudaErrorInvalidResourceHandle, "GPU code is used after its shared object was unloaded");
    TRY(record_result(load(fatbin)));
    *library = fatbin->library;
    return cudaSuccess;
}

static struct fatbin *next_waiting(void)
{
    take_lock();
    struct fatbin *fatbin = list_is_empty(&waiting) ? NULL : CONTAINER_OF(waiting.next, struct fatbin, link);
    if (fatbin)
        list_remove(&fatbin->link);
    drop_lock();
    return fatbin;
}

void registry_load_if_eager(void)
{
    CUmoduleLoadingMode mode;
    if (DRIVER(cuModuleGetLoadingMode)(&mode) || mode != CU_MODULE_EAGER_LOADING)
        return;
    for (struct fatbin *fatbin; (fatbin = next_waiting());)
        load(fatbin);
}

/* ---- Kernels ---- */

cudaError_t registry_load_kernel(struct symbol *symbol, CUkernel *kernel)
{
    CUlibrary library;
    TRY(library_of(symbol->fatbin, &library));
    CUresult result = DRIVER(cuLibraryGetKernel)(kernel, library, symbol->name);
    REFUSE_IF(result == CUDA_ERROR_NOT_FOUND, cudaErrorInvalidDeviceFunction,
              "the image for this GPU has no kernel %s. Is it left out by a test of __CUDA_ARCH__?", symbol->name);
    TRY(record_result(result));
    take_lock();
    struct symbol *way_back = find_or_add(*kernel);
    if (way_back)
        way_back->stub = symbol;
    drop_lock();
    REFUSE_IF(!way_back, cudaErrorMemoryAllocation, "no memory to note the kernel %s", symbol->name);
    symbol->kernel = *kernel;
    return cudaSuccess;
}

cudaError_t registry_kernel(const void *function, CUkernel *kernel)
{
    struct symbol *symbol = registry_find(function, SYMBOL_KERNEL);
    if (LIKELY(symbol))
        return symbol_kernel(symbol, kernel);
    TRY(driver_start());
    REFUSE_IF(!function, cudaErrorInvalidDeviceFunction, "the kernel is a null pointer");
    *kernel = (CUkernel)function;
    return cudaSuccess;
}

const void *registry_stub_of(CUkernel kernel, CUfunction function)
{
    struct table *current = table;
    size_t index;
    if (kernel && current) {
        const struct symbol *way_back = probe(current, kernel, &index), *stub = way_back ? way_back->stub : NULL;
        return stub && stub->kernel == kernel ? stub->host_address : NULL;
    }
    /* Doorbell's driver names the kernel whenever there is one, but another may give only the function. */
    for (size_t i = 0; i < slot_count(current); i++) {
        struct symbol *symbol = current->slots[i];
        CUkernel candidate = symbol ? symbol->kernel : NULL;
        CUfunction loaded;
        if (candidate && !DRIVER(cuKernelGetFunction)(&loaded, candidate) && loaded == function)
            return symbol->host_address;
    }
    return NULL;
}

/* ---- Variables ---- */

/* Host code reaches a __managed__ variable through a pointer, and calls this before it first does. */
char __cudaInitModule(void **handle)
{
    struct fatbin *fatbin = (struct fatbin *)handle;
    CUlibrary library;
    if (library_of(fatbin, &library))
        return false;
    take_lock();
    struct symbol *first = fatbin->symbols;
    drop_lock();
    for (struct symbol *symbol = first; symbol; symbol = symbol->next_in_fatbin) {
        CUdeviceptr address;
        if (symbol->kind != SYMBOL_MANAGED)
            continue;
        if (CALL_IN_CONTEXT(cuLibraryGetManaged, &address, NULL, library, symbol->name))
            return false;
        /* From now on, the program names the variable by its real address. */
        add_symbol(fatbin, device_pointer_of(address), symbol->name, SYMBOL_MANAGED_DATA);
        *(void **)symbol->host_address = device_pointer_of(address);
    }
    return true;
}

cudaError_t registry_variable(const void *host_address, CUdeviceptr *address, size_t *bytes)
{
    TRY(context_enter());
    struct symbol *symbol = registry_find(host_address, SYMBOL_VARIABLE);
    if (!symbol)
        symbol = registry_find(host_address, SYMBOL_MANAGED_DATA);
    REFUSE_IF(!symbol, cudaErrorInvalidSymbol,
              "%p is not a __device__, __constant__ or __managed__ variable. Pass the variable itself, not its name",
              host_address);
    CUlibrary library;
    TRY(library_of(symbol->fatbin, &library));
    cudaError_t error = symbol->kind == SYMBOL_VARIABLE
                            ? CALL_IN_CONTEXT(cuLibraryGetGlobal, address, bytes, library, symbol->name)
                            : CALL_IN_CONTEXT(cuLibraryGetManaged, address, bytes, library, symbol->name);
    return error == cudaErrorSymbolNotFound ? record_error(cudaErrorInvalidSymbol) : error;
}

cudaError_t registry_variable_range(const void *host_address, size_t offset, size_t bytes, void **pointer)
{
    CUdeviceptr address;
    size_t size;
    TRY(registry_variable(host_address, &address, &size));
    REFUSE_IF(offset > size || bytes > size - offset, cudaErrorInvalidValue,
              "%zu bytes at offset %zu do not fit in a variable of %zu bytes", bytes, offset, size);
    *pointer = device_pointer_of(address + offset);
    return cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol)
{
    NEED(pointer);
    return registry_variable_range(symbol, 0, 0, pointer);
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *symbol)
{
    CUdeviceptr address;
    NEED(bytes);
    return registry_variable(symbol, &address, bytes);
}
