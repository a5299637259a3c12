/* NVIDIA's runtime and libraries reach parts of the driver through tables of functions that cuGetExportTable hands out
 * by UUID. None is documented; docs/private-interfaces.md says what each slot is taken to do, and how that is known. */
#pragma once

#include "journal/table.h"
#include "libcuda/context/context.h"

/* compiler_cache.c: results of NVIDIA's compilers. A stage makes PTX or a cubin. `unknown` has only been seen as 0, and
 * with any other value nothing is cached. */

struct cache_key;

CUresult compiler_cache_open(struct cache_key **entry, uint32_t stage, const void *source, uint32_t source_bytes,
                             const char *options);
CUresult compiler_cache_load(const struct cache_key *entry, uint32_t unknown, void **result, uint32_t *result_bytes);
CUresult compiler_cache_store(const struct cache_key *entry, uint32_t unknown, const void *result,
                              uint32_t result_bytes);
CUresult compiler_cache_free(void *entry_or_result);

/* handshake.c: the runtime's check that it is talking to a driver. */

enum { DIGEST_BYTES = 16 };

struct handshake_tables {
    const void *runtime, *handshake, *function;
};

CUresult handshake_answer(const struct handshake_tables *tables, uint32_t runtime_version, uint64_t seconds,
                          uint8_t answer[DIGEST_BYTES]);

/* storage.c: values that a client keeps in a context. A NULL context is the current one. */

typedef void storage_destructor(CUcontext context, void *key, void *value);

CUresult storage_put(CUcontext handle, void *key, void *value, storage_destructor *destroy);
CUresult storage_remove(CUcontext handle, void *key);
CUresult storage_get(void **value, CUcontext handle, void *key);

/* journal.c */

extern const struct journal_table journal_table;
