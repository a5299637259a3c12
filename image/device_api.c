#include "image/device_api.h"

#include "util/macros.h"

#include <ctype.h>
#include <fnmatch.h>
#include <libelf.h>
#include <string.h>

static const char *const routines[] = {
    "DeviceGetAttribute",
    "DeviceGetCacheConfig",
    "DeviceGetLimit",
    "DeviceGetSharedMemConfig",
    "EventCreateWithFlags",
    "EventDestroy",
    "EventRecord",
    "EventRecordWithFlags",
    "Free",
    "FuncGetAttributes",
    "GetDevice",
    "GetDeviceCount",
    "GetErrorName",
    "GetErrorString",
    "GetLastError",
    "GetParameterBuffer",
    "GetParameterBufferV2",
    "LaunchDevice",
    "LaunchDeviceV2",
    "Malloc",
    "Memcpy2DAsync",
    "Memcpy3DAsync",
    "MemcpyAsync",
    "Memset2DAsync",
    "Memset3DAsync",
    "MemsetAsync",
    "OccupancyMaxActiveBlocksPerMultiprocessor",
    "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    "PeekAtLastError",
    "RuntimeGetVersion",
    "StreamCreateWithFlags",
    "StreamDestroy",
    "StreamWaitEvent",
};

/* What follows the prefix, or NULL. */
static const char *after(const char *prefix, const char *text)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* A thread's own stream is its block's here, so the variants for per-thread streams need no code of their own. */
const char *device_api_routine(const char *symbol)
{
    const char *name = after("__cudaCDP2", symbol) ?: after("cuda", symbol); /* since CUDA 12, and before */
    for (size_t i = 0; name && i < COUNT_OF(routines); i++) {
        const char *rest = after(routines[i], name);
        if (rest && (!*rest || !strcmp(rest, "_ptsz")))
            return routines[i];
    }
    return NULL;
}

bool is_device_api_system_call(const char *symbol)
{
    return after("__cuda_syscall_cnp", symbol) || !fnmatch("cnp[A-Z]*", symbol, 0) ||
           !strcmp(symbol, "__cuda_syscall_CGS_get_rank") || !strcmp(symbol, "__cuda_syscall_CGS_get_size");
}

static const struct lack {
    const char *symbol, *phrase;
} lacks[] = {
    {"cudaGraphLaunch", "launch a graph"},
    {"cudaGraphKernelNodeSetEnabled", "change the nodes of a graph"},
    {"cudaGraphKernelNodeSetGridDim", "change the nodes of a graph"},
    {"cudaGraphKernelNodeSetParam", "change the nodes of a graph"},
    {"cudaGraphKernelNodeUpdatesApply", "change the nodes of a graph"},
    {"cudaDeviceSynchronize", "wait for its children"},
    {"__cudaDeviceSynchronizeDeprecationAvoidance", "wait for its children"},
};

const char *device_api_lack(const char *symbol)
{
    for (const struct lack *lack = lacks; lack < lacks + COUNT_OF(lacks); lack++)
        if (!strcmp(lack->symbol, symbol))
            return lack->phrase;
    return NULL;
}

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool has_name(const char *code, size_t size, const char *name)
{
    const char *end = code + size;
    size_t length = strlen(name);
    for (const char *at = code; (at = memmem(at, end - at, name, length)); at += length)
        if (at > code && at + length < end && !is_in_name(at[-1]) && !is_in_name(at[length]))
            return true;
    return false;
}

const char *device_api_lack_in(const void *code, size_t size)
{
    for (const struct lack *lack = lacks; lack < lacks + COUNT_OF(lacks); lack++)
        if (has_name(code, size, lack->symbol))
            return lack->phrase;
    return NULL;
}

bool device_api_launches_in(const void *code, size_t size)
{
    return has_name(code, size, "__cudaCDP2GetParameterBufferV2") || has_name(code, size, "__cudaCDP2LaunchDevice") ||
           has_name(code, size, "cudaGetParameterBufferV2") || has_name(code, size, "cudaLaunchDevice");
}

/* The names of its private symbols hold that of its source file. */
bool holds_device_library(const void *code, size_t size)
{
    static const char source_name[] = "_cuda_device_runtime_cu_";
    return memmem(code, size, source_name, strlen(source_name));
}

bool is_device_library_archive(const void *archive, size_t size)
{
    unsigned objects = 0;
    elf_version(EV_CURRENT);
    Elf *whole = elf_memory((char *)archive, size), *member;
    for (Elf_Cmd next = elf_kind(whole) == ELF_K_AR ? ELF_C_READ_MMAP : ELF_C_NULL;
         (member = elf_begin(-1, next, whole)); elf_end(member)) {
        objects += elf_kind(member) == ELF_K_ELF;
        next = elf_next(member);
    }
    elf_end(whole);
    return objects == 1 && holds_device_library(archive, size);
}
