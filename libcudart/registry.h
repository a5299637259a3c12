/* The GPU code that a program has registered, found by the host addresses that stand for its kernels and variables.
 *
 * Registering only notes names. A fatbin goes to the driver when one of its symbols is first used, as a library,
 * which serves every context. Look-ups take no lock. */
#pragma once

#include "libcudart/runtime.h"

enum symbol_kind {
    SYMBOL_KERNEL,       /* known by its launch stub */
    SYMBOL_VARIABLE,     /* by its shadow in host memory */
    SYMBOL_MANAGED,      /* by the pointer through which host code reaches it */
    SYMBOL_MANAGED_DATA, /* the same variable, by its own address */
};

/* A symbol is never freed, because launch stubs keep pointers to it. If its shared object is closed and another is
 * loaded at the same address, it is used again. */
struct symbol {
    const void *host_address;
    _Atomic CUkernel kernel;       /* once it has been used */
    struct fatbin *_Atomic fatbin; /* null when it is no longer registered */
    const char *name;
    struct symbol *next_in_fatbin;
    struct symbol *_Atomic stub; /* set if host_address is the CUkernel of that symbol */
    enum symbol_kind kind;
};

/* Null if nothing of that kind is registered there. */
struct symbol *registry_find(const void *host_address, enum symbol_kind kind);

cudaError_t registry_load_kernel(struct symbol *symbol, CUkernel *kernel);

static inline cudaError_t symbol_kernel(struct symbol *symbol, CUkernel *kernel)
{
    *kernel = symbol->kernel;
    return LIKELY(*kernel) ? cudaSuccess : registry_load_kernel(symbol, kernel);
}

/* The kernel behind a host stub. Any other pointer is taken for a cudaKernel_t, which the driver checks. */
cudaError_t registry_kernel(const void *function, CUkernel *kernel);

/* The way back: the stub of a kernel that has been used, or null. Either handle may be null. */
const void *registry_stub_of(CUkernel kernel, CUfunction function);

/* Where a __device__, __constant__ or __managed__ variable lies in the current context. */
cudaError_t registry_variable(const void *host_address, CUdeviceptr *address, size_t *bytes);

/* The address of `bytes` bytes at `offset` in a variable, if they fit. */
cudaError_t registry_variable_range(const void *host_address, size_t offset, size_t bytes, void **pointer);

/* Under CUDA_MODULE_LOADING=EAGER, hands every fatbin to the driver. A failure waits for the first use. */
void registry_load_if_eager(void);

/* Keeps what is registered so far usable by exit handlers and static destructors. */
void registry_keep_at_exit(void);
