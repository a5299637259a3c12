#include "tests/softgpu/client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_HANDLE = 0x1000, POLL_US = 100, TIMEOUT_POLLS = 200000, MOMENT_US = 20000, PAGE_BYTES = 4096 };

/* These tests send malformed requests, which no real GPU may see. */
__attribute__((constructor)) static void require_software_gpu(void)
{
    software_gpu_symbol("softgpu_count");
}

#define SEND(fd, escape, request) \
    (ioctl(fd, RM_IOCTL(RM_ESCAPE_##escape, sizeof(request)), &(request)) ? RM_OPERATING_SYSTEM : (request).status)

uint32_t alloc(struct client *client, rm_handle parent, uint32_t class, void *parameters, rm_handle *handle)
{
    struct rm_alloc request = {client->root, parent, client->root ? ++client->last_handle : 0, class, parameters};
    uint32_t status = SEND(client->control_fd, ALLOC, request);
    *handle = request.object;
    return status;
}

uint32_t alloc_video(struct client *client, uint64_t bytes, rm_handle *handle)
{
    return alloc(client, client->device, RM_CLASS_VIDEO_MEMORY,
                 &(struct rm_memory_parameters){client->root, .bytes = bytes}, handle);
}

uint32_t pin(struct client *client, void *address, uint64_t bytes, rm_handle *handle)
{
    *handle = ++client->last_handle;
    struct rm_alloc_memory request = {client->root, client->device, *handle,   RM_CLASS_OS_DESCRIPTOR,
                                      RM_PIN_USUAL, address,        bytes - 1, .fd = -1};
    return SEND(client->gpu_fd, ALLOC_MEMORY, request);
}

uint32_t release(const struct client *client, rm_handle object)
{
    struct rm_free request = {client->root, .object = object};
    return SEND(client->control_fd, FREE, request);
}

uint32_t control(const struct client *client, rm_handle object, uint32_t command, void *parameters)
{
    struct rm_control request = {
        client->root, object, command, 0, parameters, rm_control_bytes(client->release, command)};
    return SEND(client->control_fd, CONTROL, request);
}

uint32_t map_for_gpu(const struct client *client, rm_handle memory, uint64_t address, uint64_t bytes, uint32_t flags)
{
    flags |= RM_GPU_MAP_FIXED;
    struct rm_map_dma request = {client->root, client->device, client->range,     memory, 0,
                                 bytes,        flags,          .address = address};
    struct rm_map_dma_535 old = {client->root, client->device, client->range, memory, 0, bytes, flags, address};
    return client->release->short_map_dma ? SEND(client->control_fd, MAP_MEMORY_DMA, old)
                                          : SEND(client->control_fd, MAP_MEMORY_DMA, request);
}

uint32_t unmap_for_gpu(const struct client *client, rm_handle memory, uint64_t address)
{
    struct rm_unmap_dma request = {client->root, client->device, client->range, memory, 0, address};
    struct rm_unmap_dma_535 old = {client->root, client->device, client->range, memory, 0, address};
    return client->release->short_unmap_dma ? SEND(client->control_fd, UNMAP_MEMORY_DMA, old)
                                            : SEND(client->control_fd, UNMAP_MEMORY_DMA, request);
}

void *map_for_cpu(const struct client *client, rm_handle memory, uint64_t offset, uint64_t bytes, int fd)
{
    struct rm_map_memory request = {client->root, client->subdevice, memory, offset, bytes, .fd = fd};
    if (fd < 0)
        return NULL;
    void *host = SEND(client->control_fd, MAP_MEMORY, request)
                     ? MAP_FAILED
                     : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return host == MAP_FAILED ? NULL : host;
}

int open_gpu(const struct client *client, unsigned gpu)
{
    char path[32];
    snprintf(path, sizeof path, RM_GPU_NODE_PREFIX "%u", gpu);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd >= 0 && ioctl(fd, RM_IOCTL(RM_ESCAPE_REGISTER_FD, sizeof(struct rm_register_fd)),
                         &(struct rm_register_fd){client->control_fd})) {
        close(fd);
        return -1;
    }
    return fd;
}

bool client_open(struct client *client, unsigned gpu)
{
    struct rm_check_version version = {RM_VERSION_QUERY};
    rm_handle usermode;
    *client = (struct client){open(RM_CONTROL_NODE, O_RDWR | O_CLOEXEC), -1, .last_handle = FIRST_HANDLE};
    client->arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (client->control_fd < 0 ||
        ioctl(client->control_fd, RM_IOCTL(RM_ESCAPE_CHECK_VERSION, sizeof version), &version))
        return false;
    client->release = rm_find_release(strtoul(version.version, NULL, 10));
    client->gpu_fd = open_gpu(client, gpu);
    if (client->gpu_fd < 0 || alloc(client, 0, RM_CLASS_CLIENT, NULL, &client->root) ||
        alloc(client, client->root, RM_CLASS_DEVICE, &(struct rm_device_parameters){gpu}, &client->device) ||
        alloc(client, client->device, RM_CLASS_SUBDEVICE, &(struct rm_subdevice_parameters){0}, &client->subdevice) ||
        alloc(client, client->subdevice, RM_CLASS_HOPPER_USERMODE, &(struct rm_usermode_parameters){true}, &usermode) ||
        alloc(client, client->device, RM_CLASS_ADDRESS_SPACE, &(struct rm_address_space_parameters){0},
              &client->space) ||
        alloc(client, client->device, RM_CLASS_VIRTUAL_MEMORY,
              &(struct rm_virtual_memory_parameters){.address_space = client->space}, &client->range) ||
        pin(client, client->arena, ARENA_BYTES, &client->arena_memory) ||
        map_for_gpu(client, client->arena_memory, ARENA_ADDRESS, ARENA_BYTES, RM_GPU_MAP_SNOOP))
        return false;
    client->doorbell = map_for_cpu(client, usermode, 0, USERMODE_BYTES, open_gpu(client, gpu));
    return client->doorbell;
}

void client_close(struct client *client)
{
    close(client->control_fd);
    close(client->gpu_fd);
    munmap(client->arena, ARENA_BYTES);
    if (client->doorbell)
        munmap((void *)client->doorbell, USERMODE_BYTES);
}

void *take(struct client *client, size_t bytes)
{
    void *host = client->arena + client->arena_used;
    client->arena_used += align_up(bytes, sizeof(struct userd));
    if (client->arena_used > ARENA_BYTES)
        abort();
    return host;
}

uint64_t gpu_address(const struct client *client, const volatile void *host)
{
    return ARENA_ADDRESS + ((const volatile char *)host - client->arena);
}

bool channel_open(struct channel *channel, struct client *client, uint32_t engine, rm_handle group)
{
    client->arena_used = align_up(client->arena_used, PAGE_BYTES);
    *channel = (struct channel){client, group, .notifier = take(client, PAGE_BYTES)};
    channel->ring = take(client, RING_ENTRIES * sizeof *channel->ring);
    channel->push = take(client, RING_ENTRIES * PUSH_WORDS * sizeof *channel->push);
    channel->userd = take(client, sizeof *channel->userd);
    channel->fence = take(client, sizeof *channel->fence);
    struct rm_channel_parameters parameters = {
        .ring_address = gpu_address(client, channel->ring),
        .ring_entries = RING_ENTRIES,
        .userd_memory = {client->arena_memory},
        .userd_offset = {gpu_address(client, channel->userd) - ARENA_ADDRESS},
    };
    struct rm_channel_parameters_610 room;
    bool computes = engine == RM_ENGINE_GRAPHICS;
    rm_handle copy;
    if (pin(client, (void *)channel->notifier, PAGE_BYTES, &parameters.error_notifier) ||
        (!group &&
         alloc(client, client->device, RM_CLASS_CHANNEL_GROUP,
               &(struct rm_channel_group_parameters){.address_space = client->space, engine}, &channel->group)) ||
        alloc(client, channel->group, RM_CLASS_HOPPER_CHANNEL, rm_channel_for(client->release, &parameters, &room),
              &channel->handle) ||
        (computes && alloc(client, channel->handle, RM_CLASS_HOPPER_COMPUTE, NULL, &channel->compute)) ||
        alloc(client, channel->handle, RM_CLASS_HOPPER_COPY,
              &(struct rm_copy_parameters){RM_COPY_BY_ENGINE_TYPE, computes ? RM_ENGINE_COPY0 : engine}, &copy) ||
        control(client, channel->handle, RM_GET_WORK_SUBMIT_TOKEN, &channel->token) ||
        control(client, channel->group, RM_SCHEDULE, &(struct rm_schedule){true}))
        return false;
    push_words(channel, HEADER_INCREMENT, SUBCHANNEL_COPY, HOST_SET_OBJECT, &(uint32_t){RM_CLASS_HOPPER_COPY}, 1);
    if (computes)
        push_words(channel, HEADER_INCREMENT, SUBCHANNEL_COMPUTE, HOST_SET_OBJECT, &(uint32_t){RM_CLASS_HOPPER_COMPUTE},
                   1);
    return true;
}

static uint32_t *open_push_buffer(const struct channel *channel)
{
    return channel->push + channel->submitted % RING_ENTRIES * PUSH_WORDS;
}

void push_words(struct channel *channel, enum header_kind kind, enum subchannel subchannel, uint32_t method,
                const void *words, uint32_t count)
{
    open_push_buffer(channel)[channel->words++] = method_header(kind, subchannel, method, count);
    if (words) {
        memcpy(open_push_buffer(channel) + channel->words, words, count * sizeof(uint32_t));
        channel->words += count;
    }
}

void push_semaphore(struct channel *channel, const volatile void *semaphore, uint64_t payload, uint32_t execute)
{
    uint64_t address = gpu_address(channel->client, semaphore);
    PUSH(channel, HOST, SEM_ADDRESS_LOW, address, address >> 32, payload, payload >> 32, execute);
}

void store(volatile uint32_t *word, uint32_t value)
{
    __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
}

void enqueue(struct channel *channel)
{
    channel->ring[channel->submitted % RING_ENTRIES] =
        ring_entry(gpu_address(channel->client, open_push_buffer(channel)), channel->words);
    channel->words = 0;
    store(&channel->userd->put, ++channel->submitted % RING_ENTRIES);
}

void submit(struct channel *channel)
{
    enqueue(channel);
    store(&channel->client->doorbell[USERMODE_DOORBELL / sizeof(uint32_t)], channel->token);
}

int finish(struct channel *channel)
{
    push_semaphore(channel, channel->fence, channel->submitted + 1,
                   SEM_RELEASE | BITS_PUT(HOST_SEM_EXECUTE_WAIT_FOR_IDLE, 1));
    submit(channel);
    for (unsigned polls = 0; polls < TIMEOUT_POLLS; polls++, usleep(POLL_US)) {
        if (__atomic_load_n(channel->fence, __ATOMIC_ACQUIRE) == channel->submitted)
            return 0;
        if (__atomic_load_n(&channel->notifier->status, __ATOMIC_ACQUIRE) == RM_NOTIFIER_FAILED)
            return channel->notifier->xid;
    }
    return -1;
}

bool becomes(const volatile uint32_t *word, uint32_t value)
{
    for (unsigned polls = 0; polls < TIMEOUT_POLLS; polls++, usleep(POLL_US))
        if (__atomic_load_n(word, __ATOMIC_ACQUIRE) == value)
            return true;
    return false;
}

bool stays(const volatile uint32_t *word, uint32_t value)
{
    usleep(MOMENT_US);
    return __atomic_load_n(word, __ATOMIC_ACQUIRE) == value;
}
