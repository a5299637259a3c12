/* NVRTC and nvJitLink keep their results in the driver's cache. Without it, cuDNN would compile its kernels anew in
 * every process. */
#include "cache/cache.h"
#include "jit/jit.h"
#include "libcuda/api/private/tables.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>

static const char label[] = "(from NVRTC or nvJitLink)";

/* The arguments do not say which release of the compiler asks, so its file stands for that. */
static bool add_compiler(struct cache_key *key, const void *caller)
{
    Dl_info library;
    struct stat file;
    if (!dladdr(caller, &library) || stat(library.dli_fname, &file))
        return false;
    const int64_t identity[] = {file.st_size, file.st_mtim.tv_sec};
    cache_key_add(key, identity, sizeof identity);
    return true;
}

CUresult compiler_cache_open(struct cache_key **entry, uint32_t stage, const void *source, uint32_t source_bytes,
                             const char *options)
{
    struct cache_key key = {0};
    *entry = NULL;
    if (!add_compiler(&key, __builtin_return_address(0)))
        return CUDA_SUCCESS; /* an entry that is never found or stored */
    cache_key_add(&key, jit_build_id(), strlen(jit_build_id()));
    cache_key_add(&key, &stage, sizeof stage);
    cache_key_add(&key, source, source_bytes);
    cache_key_add(&key, options, options ? strlen(options) : 0);
    *entry = malloc(sizeof key);
    if (*entry)
        **entry = key;
    return CUDA_SUCCESS;
}

CUresult compiler_cache_load(const struct cache_key *entry, uint32_t unknown, void **result, uint32_t *result_bytes)
{
    struct cache cache;
    size_t bytes;
    cache_configure(&cache);
    if (!entry || unknown || !cache_load(&cache, *entry, result, &bytes))
        return CUDA_ERROR_NOT_FOUND;
    *result_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult compiler_cache_store(const struct cache_key *entry, uint32_t unknown, const void *result,
                              uint32_t result_bytes)
{
    struct cache cache;
    cache_configure(&cache);
    if (entry && !unknown)
        cache_store(&cache, *entry, label, result, result_bytes);
    return CUDA_SUCCESS;
}

CUresult compiler_cache_free(void *entry_or_result)
{
    free(entry_or_result);
    return CUDA_SUCCESS;
}
