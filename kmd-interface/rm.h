/* Requests to the module's resource manager, which keeps a tree of objects for each client. Private to this folder. */
#pragma once

#include "kmd-interface/abi/releases.h"
#include "kmd-interface/generations.h"

MUST_CHECK enum kmd_status rm_open_node(const char *path, int *fd);

/* A new descriptor of the GPU's node, tied to the control descriptor. */
MUST_CHECK enum kmd_status rm_open_gpu_node(const struct kmd_gpu *gpu, int *fd);

/* Every ioctl passes through here. `status` points into `request`, or is NULL. `subject` is for the log. */
MUST_CHECK enum kmd_status rm_escape(int fd, enum rm_escape escape, void *request, size_t bytes, const uint32_t *status,
                                     const char *subject);

MUST_CHECK enum kmd_status rm_alloc(struct kmd_driver *driver, rm_handle parent, enum rm_class class, void *parameters,
                                    rm_handle *object);

/* Frees the object with its children, and clears the handle. Handle 0 is no object. */
void rm_free(struct kmd_driver *driver, rm_handle parent, rm_handle *object);

MUST_CHECK enum kmd_status rm_control(struct kmd_driver *driver, rm_handle object, enum rm_command command,
                                      void *parameters);

/* Maps an object for the CPU. */
MUST_CHECK enum kmd_status rm_map(const struct kmd_memory *memory, uint64_t offset, uint64_t bytes,
                                  enum rm_access access, struct kmd_window *window);

/* The bare requests behind kmd_memory_map and kmd_memory_unmap. */
MUST_CHECK enum kmd_status rm_map_for_gpu(struct kmd_space *space, const struct kmd_memory *memory, uint64_t offset,
                                          uint64_t bytes, uint64_t address, bool read_only);
MUST_CHECK enum kmd_status rm_unmap_for_gpu(struct kmd_space *space, const struct kmd_memory *memory, uint64_t address);

/* The top of what rings and descriptors can address. No loader or allocator puts host memory there. */
#define LOW_BYTES (32 * GIB)
#define LOW_START (CHANNEL_ADDRESS_LIMIT - LOW_BYTES)

/* Whole video pages of those addresses. Gives 0 if there are none. */
uint64_t low_take(struct kmd_space *space, uint64_t bytes);
void low_give(struct kmd_space *space, uint64_t address, uint64_t bytes);

static inline rm_handle rm_new_handle(struct kmd_driver *driver)
{
    return driver->next_handle++;
}

/* Returns from the calling function if `call` fails. */
#define KMD_TRY(call)                   \
    do {                                \
        enum kmd_status tried = (call); \
        if (tried != KMD_OK)            \
            return tried;               \
    } while (0)

/* For memory that is freed: closes the descriptor of it that sharing.c may have kept. */
void rm_drop_export(const struct kmd_memory *memory);
