#include "kmd-interface/rm.h"

#include "util/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static enum kmd_status status_of_errno(void)
{
    return errno == ENOMEM ? KMD_OUT_OF_MEMORY : KMD_FAILED;
}

static enum kmd_status status_of_answer(uint32_t answer)
{
    switch (answer) {
    case RM_OK: return KMD_OK;
    case RM_NO_MEMORY:
    case RM_INSUFFICIENT_RESOURCES: return KMD_OUT_OF_MEMORY;
    case RM_INSUFFICIENT_PERMISSIONS: return KMD_NO_PERMISSION;
    case RM_INVALID_ADDRESS: return KMD_INVALID;
    case RM_STATE_IN_USE: return KMD_BUSY;
    default: return KMD_FAILED;
    }
}

enum kmd_status rm_open_node(const char *path, int *fd)
{
    do
        *fd = open(path, O_RDWR | O_CLOEXEC);
    while (*fd < 0 && errno == EINTR);
    if (*fd >= 0)
        return KMD_OK;
    log_note("cannot open %s: %m", path);
    if (errno == EACCES || errno == EPERM)
        return KMD_NO_PERMISSION;
    return errno == ENOENT || errno == ENXIO || errno == ENODEV ? KMD_NO_DEVICE : status_of_errno();
}

enum kmd_status rm_open_gpu_node(const struct kmd_gpu *gpu, int *fd)
{
    char path[KMD_NAME_BYTES];
    snprintf(path, sizeof path, RM_GPU_NODE_PREFIX "%u", gpu->minor);
    KMD_TRY(rm_open_node(path, fd));
    struct rm_register_fd request = {gpu->driver->fd};
    enum kmd_status status = rm_escape(*fd, RM_ESCAPE_REGISTER_FD, &request, sizeof request, NULL, path);
    if (status != KMD_OK) {
        close(*fd);
        *fd = -1;
    }
    return status;
}

enum kmd_status rm_escape(int fd, enum rm_escape escape, void *request, size_t bytes, const uint32_t *status,
                          const char *subject)
{
    int failed;
    do
        failed = ioctl(fd, RM_IOCTL(escape, bytes), request);
    while (failed && (errno == EINTR || errno == EAGAIN));

    uint32_t answer = status ? *status : RM_OK;
    const char *outcome = failed ? strerror(errno) : rm_status_name(answer);
    TRACE(TRACE_IOCTL, "%s %s: %s", rm_escape_name(escape), subject, outcome);
    if (failed || answer != RM_OK)
        log_note("the kernel module refused %s of %s: %s", rm_escape_name(escape), subject, outcome);
    return failed ? status_of_errno() : status_of_answer(answer);
}

enum kmd_status rm_alloc(struct kmd_driver *driver, rm_handle parent, enum rm_class class, void *parameters,
                         rm_handle *object)
{
    struct rm_alloc request = {.client = driver->client,
                               .parent = parent,
                               .object = class == RM_CLASS_CLIENT ? 0 : rm_new_handle(driver),
                               .class = class,
                               .parameters = parameters};
    KMD_TRY(rm_escape(driver->fd, RM_ESCAPE_ALLOC, &request, sizeof request, &request.status, rm_class_name(class)));
    *object = request.object;
    return KMD_OK;
}

void rm_free(struct kmd_driver *driver, rm_handle parent, rm_handle *object)
{
    struct rm_free request = {driver->client, parent, *object};
    if (*object && rm_escape(driver->fd, RM_ESCAPE_FREE, &request, sizeof request, &request.status, "an object"))
        log_note("object %#x stays until the process ends", *object);
    *object = 0;
}

enum kmd_status rm_control(struct kmd_driver *driver, rm_handle object, enum rm_command command, void *parameters)
{
    struct rm_control request = {.client = driver->client,
                                 .object = object,
                                 .command = command,
                                 .parameters = parameters,
                                 .parameter_bytes = rm_control_bytes(driver->release, command)};
    return rm_escape(driver->fd, RM_ESCAPE_CONTROL, &request, sizeof request, &request.status,
                     rm_command_name(command));
}

static rm_handle mapping_parent(const struct kmd_memory *memory)
{
    return memory->on_host ? memory->gpu->device : memory->gpu->subdevice;
}

static void unmap_cookie(const struct kmd_memory *memory, uint64_t cookie)
{
    struct kmd_driver *driver = memory->gpu->driver;
    struct rm_unmap_memory request = {driver->client, mapping_parent(memory), memory->handle, cookie};
    if (rm_escape(driver->fd, RM_ESCAPE_UNMAP_MEMORY, &request, sizeof request, &request.status, "a window"))
        log_note("the window stays until its memory is freed");
}

/* The module ties a mapping to a descriptor, so each takes a fresh one. The mapping outlives it. */
enum kmd_status rm_map(const struct kmd_memory *memory, uint64_t offset, uint64_t bytes, enum rm_access access,
                       struct kmd_window *window)
{
    struct kmd_driver *driver = memory->gpu->driver;
    struct rm_map_memory request = {.client = driver->client,
                                    .device = mapping_parent(memory),
                                    .memory = memory->handle,
                                    .offset = offset,
                                    .bytes = bytes,
                                    .flags = BITS_PUT(RM_CPU_MAP_ACCESS, access)};
    KMD_TRY(memory->on_host ? rm_open_node(RM_CONTROL_NODE, &request.fd) : rm_open_gpu_node(memory->gpu, &request.fd));
    enum kmd_status status =
        rm_escape(driver->fd, RM_ESCAPE_MAP_MEMORY, &request, sizeof request, &request.status, "a window");
    if (status == KMD_OK) {
        int protection = access == RM_WRITE_ONLY ? PROT_WRITE : PROT_READ | PROT_WRITE;
        char *cpu = mmap(NULL, bytes, protection, MAP_SHARED, request.fd, 0);
        if (cpu == MAP_FAILED) {
            status = status_of_errno();
            log_note("cannot map %zu bytes of GPU memory: %m", bytes);
            unmap_cookie(memory, request.cookie);
        } else {
            madvise(cpu, bytes, MADV_DONTFORK); /* a child must not reach its parent's rings */
            *window = (struct kmd_window){cpu, bytes, request.cookie};
        }
    }
    close(request.fd);
    return status;
}

void kmd_window_close(const struct kmd_memory *memory, struct kmd_window *window)
{
    if (!window->cpu)
        return;
    munmap(window->cpu, window->bytes);
    kmd_window_forget(memory, window);
}

void kmd_window_forget(const struct kmd_memory *memory, struct kmd_window *window)
{
    unmap_cookie(memory, window->cookie);
    *window = (struct kmd_window){0};
}
