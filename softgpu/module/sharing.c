/* Video memory that other processes can import. All of a process's lies in one sparse file, each allocation behind a
 * page of its own. Exporting fills that page, and turns the descriptor into one of the file that stands at the page. So
 * it can be duplicated and sent like the real one. It also locks the page, for as long as any copy of it or any
 * mapping through it lasts, which tells the owner when the memory can go. */
#include "softgpu/module/module.h"
#include "softgpu/module/nodes.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

static const char mark[] = "exported by the software GPU";

struct export_page {
    char mark[sizeof mark];
    uint32_t gpu_index;
    uint64_t bytes, page_bytes, id;
    uint8_t label[RM_EXPORT_LABEL_BYTES];
};

/* Growing a file past `ulimit -f` would kill the process. */
static bool open_file(struct video_file *file)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur != RLIM_INFINITY)
        return false;
    *file = (struct video_file){memfd_create("software GPU", MFD_CLOEXEC)};
    if (file->fd >= 0 && !ftruncate(file->fd, VIDEO_FILE_BYTES))
        return true;
    if (file->fd >= 0)
        close(file->fd);
    return false;
}

static void *map_pages(int fd, uint64_t offset, uint64_t bytes)
{
    void *host = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, (off_t)offset);
    return host == MAP_FAILED ? NULL : host;
}

static struct flock lock_of_page(short type, off_t offset)
{
    return (struct flock){.l_type = type, .l_start = offset, .l_len = 1};
}

static void discard(struct range range)
{
    fallocate(module.video_file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)range.start, (off_t)range.bytes);
}

static void discard_returned(struct video_file *file)
{
    for (size_t i = file->lent.count; i-- > 0;) {
        struct flock lock = lock_of_page(F_WRLCK, (off_t)file->lent.items[i].start);
        if (!fcntl(file->fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK) {
            discard(file->lent.items[i]);
            ARRAY_SWAP_REMOVE(&file->lent, i);
        }
    }
}

void *exportable_pages(struct memory *memory, uint64_t bytes)
{
    struct video_file *file = &module.video_file;
    discard_returned(file);
    if (!file->users && !open_file(file))
        return NULL;
    void *host = map_pages(file->fd, file->end + CHIP_SMALL_PAGE, bytes);
    if (host) {
        memory->file_offset = file->end + CHIP_SMALL_PAGE;
        file->end = memory->file_offset + bytes;
        file->users++;
    } else if (!file->users) {
        close(file->fd);
    }
    return host;
}

void exportable_pages_end(const struct memory *memory)
{
    struct video_file *file = &module.video_file;
    struct range range = {memory->file_offset - CHIP_SMALL_PAGE, memory->bytes + CHIP_SMALL_PAGE};
    if (!memory->holding.id) {
        discard(range);
    } else {
        UNUSED bool is_noted = ARRAY_PUSH(&file->lent, range); /* if not, it goes with the file */
    }
    discard_returned(file);
    if (!--file->users) {
        ARRAY_FREE(&file->lent);
        close(file->fd);
    }
}

/* Opening the file anew gives a descriptor with a position of its own. */
static bool point_descriptor_at(int fd, const struct export_page *page, off_t offset)
{
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", module.video_file.fd);
    int fresh = open(path, O_RDWR | O_CLOEXEC);
    if (fresh < 0)
        return false;
    struct flock lock = lock_of_page(F_RDLCK, offset);
    bool done = !fcntl(fresh, F_OFD_SETLK, &lock) && pwrite(fresh, page, sizeof *page, offset) == sizeof *page &&
                lseek(fresh, offset, SEEK_SET) == offset &&
                dup3(fresh, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0) == fd;
    close(fresh);
    return done;
}

enum rm_status memory_export(const struct client *client, const struct rm_export *request)
{
    struct object *device = object_find(client, request->device, RM_CLASS_DEVICE, "device");
    struct memory *memory = (struct memory *)object_find(client, request->objects[0], RM_CLASS_VIDEO_MEMORY, "memory");
    const struct file *file = file_find(request->fd);
    if (!device || !memory || device->gpu != memory->object.gpu)
        return RM_INVALID_OBJECT_HANDLE;
    if (request->capacity != 1 || request->count != 1 || request->first)
        return refuse(RM_NOT_SUPPORTED, "only one object for each descriptor is modelled");
    if (!file || file->gpu || file == client->file)
        return refuse(RM_INVALID_ARGUMENT, "%d is no fresh descriptor of " RM_CONTROL_NODE, request->fd);
    if (!memory->file_offset)
        return refuse(RM_NOT_SUPPORTED, "the memory was imported, or allocated while no file could be made");

    struct export_page page = {
        .gpu_index = gpu_index(device->gpu), memory->bytes, memory->page_bytes, memory->holding.id};
    if (!page.id && getentropy(&page.id, sizeof page.id))
        return RM_OPERATING_SYSTEM;
    memcpy(page.mark, mark, sizeof mark);
    memcpy(page.label, request->label, sizeof page.label);
    if (!point_descriptor_at(request->fd, &page, (off_t)(memory->file_offset - CHIP_SMALL_PAGE)))
        return RM_NO_MEMORY;
    file_forget(request->fd);
    ledger_share(&memory->holding, page.id);
    return RM_OK;
}

/* Gives the offset of the memory, or 0 after a refusal. */
static uint64_t read_export(int fd, struct export_page *page)
{
    off_t offset = lseek(fd, 0, SEEK_CUR);
    if (offset >= 0 && pread(fd, page, sizeof *page, offset) == sizeof *page && !memcmp(page->mark, mark, sizeof mark))
        return offset + CHIP_SMALL_PAGE;
    refuse(RM_INVALID_ARGUMENT, "nothing was exported to descriptor %d", fd);
    return 0;
}

enum rm_status memory_describe_export(struct rm_export_info *info)
{
    struct export_page page;
    if (!read_export(info->fd, &page))
        return RM_INVALID_ARGUMENT;
    uint8_t *label = rm_export_label(settings.release, info);
    info->device_instance = page.gpu_index;
    memcpy(label - sizeof info->capacity, &(uint16_t){1}, sizeof info->capacity);
    memcpy(label, page.label, sizeof page.label);
    return RM_OK;
}

static enum rm_status create_imported(struct object *object, void *argument)
{
    const struct rm_import *request = argument;
    struct export_page page;
    uint64_t offset = read_export(request->fd, &page);
    if (!offset)
        return RM_INVALID_ARGUMENT;
    if (page.gpu_index != gpu_index(object->gpu))
        return refuse(RM_NOT_SUPPORTED, "memory is imported only under the device that it lies in");
    void *host = map_pages(request->fd, offset, page.bytes);
    if (!host)
        return RM_NO_MEMORY;
    struct memory *memory = (struct memory *)object;
    init_memory(memory, host, page.bytes, page.page_bytes);
    object->gpu->video_bytes += page.bytes;
    memory->holding = (struct holding){page.gpu_index, page.bytes, page.id, .is_imported = true};
    UNUSED bool always = ledger_take(&memory->holding);
    return RM_OK;
}

enum rm_status memory_import(const struct client *client, struct rm_import *request)
{
    static const struct class imported_class = {RM_CLASS_VIDEO_MEMORY, RM_CLASS_DEVICE, sizeof(struct memory), 0,
                                                create_imported,       destroy_memory};
    if (request->type != RM_EXPORTED_OBJECT)
        return refuse(RM_INVALID_ARGUMENT, "there is no type %u", request->type);
    return object_create(&imported_class, &(struct rm_alloc){client->object.handle, request->parent, request->object,
                                                             .parameters = request});
}
