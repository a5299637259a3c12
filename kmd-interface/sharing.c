/* Video memory for other processes. The module ties a second reference to a descriptor of the control node, and keeps
 * a few bytes of ours with it. Whoever gets the descriptor can make a reference of its own. */
#include "kmd-interface/rm.h"
#include "util/log.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char mark[] = "Doorbell";

struct label {
    char mark[sizeof mark - 1];
    uint8_t gpu_uuid[KMD_UUID_BYTES];
    uint64_t bytes;
};
_Static_assert(sizeof(struct label) <= RM_EXPORT_LABEL_BYTES, "the module keeps no more");

/* The module takes 0.7 ms to make a GPU's first export, and as long to end its last. So a descriptor of the latest
 * stays open for as long as that memory lives, and serves its further exports.
 * `last_export` holds the memory's handle above the descriptor, or 0. */
static void close_export(uint64_t export)
{
    if (export)
        close((int)(uint32_t) export);
}

static void keep_export(const struct kmd_memory *memory, int fd)
{
    int kept = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (kept >= 0)
        close_export(
            atomic_exchange(&memory->gpu->last_export, (uint64_t)memory->handle << UINT32_WIDTH | (uint32_t)kept));
}

/* Takes the kept descriptor away, if it is of that memory. */
static uint64_t take_export(const struct kmd_memory *memory)
{
    uint64_t export = memory->gpu->last_export;
    bool is_taken = export >> UINT32_WIDTH == memory->handle &&
                    atomic_compare_exchange_strong(&memory->gpu->last_export, &export, 0);
    return is_taken ? export : 0;
}

void rm_drop_export(const struct kmd_memory *memory)
{
    close_export(take_export(memory));
}

void kmd_exports_drop(struct kmd_driver *driver)
{
    for (unsigned i = 0; i < driver->gpu_count; i++)
        close_export(atomic_exchange(&driver->gpus[i].last_export, 0));
}

enum kmd_status kmd_memory_export(const struct kmd_memory *memory, int *fd)
{
    struct kmd_gpu *gpu = memory->gpu;
    uint64_t kept = take_export(memory);
    if (kept) {
        *fd = (int)(uint32_t)kept;
        keep_export(memory, *fd);
        return KMD_OK;
    }
    struct label label = {.bytes = memory->bytes};
    memcpy(label.mark, mark, sizeof label.mark);
    memcpy(label.gpu_uuid, gpu->uuid, sizeof label.gpu_uuid);
    struct rm_export request = {.device = gpu->device, .capacity = 1, .objects = {memory->handle}, .count = 1};
    memcpy(request.label, &label, sizeof label);
    KMD_TRY(rm_open_node(RM_CONTROL_NODE, &request.fd));
    enum kmd_status status = rm_control(gpu->driver, gpu->driver->client, RM_EXPORT_TO_FD, &request);
    if (status != KMD_OK) {
        close(request.fd);
        return status;
    }
    *fd = request.fd;
    keep_export(memory, *fd);
    return KMD_OK;
}

static bool is_of_control_node(int fd)
{
    struct stat given, node;
    return !fstat(fd, &given) && !stat(RM_CONTROL_NODE, &node) && S_ISCHR(given.st_mode) &&
           given.st_rdev == node.st_rdev;
}

static enum kmd_status read_label(struct kmd_driver *driver, int fd, struct label *label)
{
    struct rm_export_info info = {fd};
    if (!is_of_control_node(fd)) {
        log_note("descriptor %d is not one of " RM_CONTROL_NODE "; pass the descriptor itself, over a socket or by "
                 "inheritance, and not only its number",
                 fd);
        return KMD_INVALID;
    }
    if (rm_control(driver, driver->client, RM_GET_EXPORT_INFO, &info) != KMD_OK)
        return KMD_INVALID;
    memcpy(label, rm_export_label(driver->release, &info), sizeof *label);
    if (!memcmp(label->mark, mark, sizeof label->mark))
        return KMD_OK;
    log_note("descriptor %d was exported by another driver; run both processes on Doorbell", fd);
    return KMD_INVALID;
}

enum kmd_status kmd_memory_locate(struct kmd_driver *driver, int fd, struct kmd_memory *memory)
{
    struct label label;
    KMD_TRY(read_label(driver, fd, &label));
    for (struct kmd_gpu *gpu = driver->gpus; gpu < driver->gpus + driver->gpu_count; gpu++) {
        if (!gpu->obstacle && !memcmp(label.gpu_uuid, gpu->uuid, sizeof label.gpu_uuid)) {
            *memory = (struct kmd_memory){.gpu = gpu, .bytes = label.bytes};
            return KMD_OK;
        }
    }
    return KMD_NO_DEVICE;
}

enum kmd_status kmd_memory_import(int fd, struct kmd_memory *located)
{
    struct kmd_gpu *gpu = located->gpu;
    struct rm_import request = {fd, RM_EXPORTED_OBJECT, gpu->device, gpu->device, rm_new_handle(gpu->driver)};
    KMD_TRY(rm_control(gpu->driver, gpu->driver->client, RM_IMPORT_FROM_FD, &request));
    located->handle = request.object;
    return KMD_OK;
}
