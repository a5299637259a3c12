/* The smallest client of the kernel module, for testing the software GPU without the driver. */
#pragma once

#include "kmd-interface/abi/qmd.h"
#include "kmd-interface/abi/releases.h"
#include "tests/softgpu/hooks.h"
#include "tests/support/check.h"
#include "tests/support/log.h"
#include "util/macros.h"

/* A client with one GPU, and an arena of pinned pages that it has at ARENA_ADDRESS */
enum { ARENA_BYTES = 8 * MIB, RING_ENTRIES = 16, PUSH_WORDS = 1024 };
#define ARENA_ADDRESS UINT64_C(0x200000000)
#define UNMAPPED_ADDRESS UINT64_C(0x300000000)

struct client {
    int control_fd, gpu_fd;
    const struct rm_release *release;
    rm_handle root, device, subdevice, space, range, arena_memory, last_handle;
    char *arena;
    size_t arena_used;
    volatile uint32_t *doorbell;
};

struct channel {
    struct client *client;
    rm_handle group, handle, compute;
    uint32_t token, submitted, words;
    uint64_t *ring;
    uint32_t *push;
    volatile struct userd *userd;
    volatile struct rm_notifier *notifier;
    volatile uint32_t *fence;
};

/* Gives false if any request failed. client_close undoes whatever was done. */
bool client_open(struct client *client, unsigned gpu);
void client_close(struct client *client);
int open_gpu(const struct client *client, unsigned gpu);

/* These give the module's status, or RM_OPERATING_SYSTEM if the ioctl itself failed. */
uint32_t alloc(struct client *client, rm_handle parent, uint32_t class, void *parameters, rm_handle *handle);
uint32_t alloc_video(struct client *client, uint64_t bytes, rm_handle *handle);
uint32_t pin(struct client *client, void *address, uint64_t bytes, rm_handle *handle);
uint32_t release(const struct client *client, rm_handle object);
uint32_t control(const struct client *client, rm_handle object, uint32_t command, void *parameters);
uint32_t map_for_gpu(const struct client *client, rm_handle memory, uint64_t address, uint64_t bytes, uint32_t flags);
uint32_t unmap_for_gpu(const struct client *client, rm_handle memory, uint64_t address);

/* NULL if it fails */
void *map_for_cpu(const struct client *client, rm_handle memory, uint64_t offset, uint64_t bytes, int fd);

/* Zeroed memory of the arena, aligned as USERD must be, and its address on the GPU */
void *take(struct client *client, size_t bytes);
uint64_t gpu_address(const struct client *client, const volatile void *host);

/* A scheduled channel with its engines bound, in a new group or in `group`. */
bool channel_open(struct channel *channel, struct client *client, uint32_t engine, rm_handle group);
void push_words(struct channel *channel, enum header_kind kind, enum subchannel subchannel, uint32_t method,
                const void *words, uint32_t count);
#define PUSH(channel, engine, method, ...)                                                                   \
    push_words(channel, HEADER_INCREMENT, SUBCHANNEL_##engine, engine##_##method, (uint32_t[]){__VA_ARGS__}, \
               sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))
#define HIGH_LOW(value) (uint32_t)((uint64_t)(value) >> 32), (uint32_t)(value)
void push_semaphore(struct channel *channel, const volatile void *semaphore, uint64_t payload, uint32_t execute);

/* Puts what was pushed into the ring, and rings the doorbell. */
void enqueue(struct channel *channel);
void submit(struct channel *channel);

/* Submits with a fence behind all work, and waits. Gives 0, the Xid, or -1 if nothing happens. */
int finish(struct channel *channel);

/* Whether a word gets the value within the timeout, and whether it keeps it for a moment. */
bool becomes(const volatile uint32_t *word, uint32_t value);
bool stays(const volatile uint32_t *word, uint32_t value);
void store(volatile uint32_t *word, uint32_t value);

/* The channel fails with this Xid, and the log gives this reason. */
#define CHECK_FAILS(channel, xid, reason) (CHECK_EQUAL(finish(channel), xid), CHECK_CONTAINS(new_log_text(), reason))
