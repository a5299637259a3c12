/* Descriptors of the nodes, the module's lock, and its life across fork. */
#include "softgpu/module/nodes.h"

#include "softgpu/module/module.h"
#include "util/log.h"
#include "util/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#define UVM_NODE "/dev/nvidia-uvm"

enum { MAX_DESCRIPTORS = 1 << 20, WORD_BITS = 64, REASON_BYTES = 512 };

struct module module;

static pthread_mutex_t module_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t module_once = PTHREAD_ONCE_INIT;
static bool settings_are_valid;
static pid_t module_process;
static _Atomic uint64_t node_descriptors[MAX_DESCRIPTORS / WORD_BITS];

static void lock_module(void)
{
    pthread_mutex_lock(&module_lock);
}

static void unlock_module(void)
{
    pthread_mutex_unlock(&module_lock);
}

static void reset_module(void)
{
    module = (struct module){.failing_request = settings.fail_at};
    module_process = getpid();
    list_init(&module.files);
    list_init(&module.clients);
    for (unsigned i = 0; i < CHIP_MAX_GPUS; i++)
        gpu_init(&module.gpus[i], i);
    ledger_forget();
}

/* The engines' threads are gone in a child, so it starts with fresh GPUs. Its parent's descriptors no longer answer. */
static void reset_in_child(void)
{
    reset_module();
    unlock_module();
}

static void start_module(void)
{
    settings_are_valid = settings_read();
    reset_module();
    pthread_atfork(lock_module, unlock_module, reset_in_child);
}

static void enter_module(void)
{
    pthread_once(&module_once, start_module);
    lock_module();
}

void name_request(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(module.request, sizeof module.request, format, arguments);
    va_end(arguments);
}

enum rm_status refuse(enum rm_status status, const char *format, ...)
{
    char reason[REASON_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    log_error("software GPU: %s refused: %s", module.request, reason);
    module.counts.refusals++;
    return status;
}

bool request_must_fail(void)
{
    if (++module.counts.requests != module.failing_request)
        return false;
    log_note("software GPU: %s fails as asked", module.request);
    return true;
}

EXPORT void softgpu_count(struct softgpu_counts *counts)
{
    enter_module();
    *counts = module.counts;
    for (unsigned i = 0; i < settings.gpus; i++) {
        counts->faults += module.gpus[i].faults;
        counts->video_bytes += module.gpus[i].video_bytes;
    }
    unlock_module();
}

EXPORT bool softgpu_survey(unsigned index, struct survey *survey)
{
    enter_module();
    bool exists = settings_are_valid && index < settings.gpus;
    if (exists) {
        survey->settings = &settings;
        describe_release(survey->release, sizeof survey->release);
        describe_uuid(&module.gpus[index], RM_UUID_TEXT, (uint8_t *)survey->gpu.uuid);
        ledger_survey(index, &survey->gpu);
    }
    unlock_module();
    return exists;
}

EXPORT void softgpu_fail_at(uint64_t number)
{
    enter_module();
    module.failing_request = number ? module.counts.requests + number : 0;
    unlock_module();
}

EXPORT void softgpu_interrupt_ioctls(bool on)
{
    enter_module();
    module.interrupts = on;
    unlock_module();
}

static bool names_gpu(const char *path)
{
    const char *minor = path + strlen(RM_GPU_NODE_PREFIX);
    return *minor && !minor[strspn(minor, "0123456789")];
}

bool is_node_path(const char *path)
{
    size_t length = strlen(RM_GPU_NODE_PREFIX);
    if (!path || strncmp(path, RM_GPU_NODE_PREFIX, length) != 0)
        return false;
    return !strcmp(path, RM_CONTROL_NODE) || !strcmp(path, UVM_NODE) || names_gpu(path);
}

bool is_node_descriptor(int fd)
{
    return fd >= 0 && fd < MAX_DESCRIPTORS && node_descriptors[fd / WORD_BITS] >> fd % WORD_BITS & 1;
}

static unsigned long minor_of(const char *path)
{
    return strtoul(path + strlen(RM_GPU_NODE_PREFIX), NULL, DECIMAL);
}

bool node_exists(const char *path)
{
    pthread_once(&module_once, start_module);
    return settings_are_valid &&
           (names_gpu(path) ? minor_of(path) < settings.gpus && settings.cards[minor_of(path)] != CARD_WITHHELD
                            : settings.gpus > 0);
}

struct file *file_find(int fd)
{
    LIST_FOR_EACH (file, &module.files, struct file, link)
        if (file->fd == fd)
            return file;
    return NULL;
}

bool gpu_is_open(const struct gpu *gpu)
{
    LIST_FOR_EACH (file, &module.files, struct file, link)
        if (file->gpu == gpu)
            return true;
    return false;
}

static int fail_with(int error)
{
    errno = error;
    return -1;
}

static int open_file(const char *path, int flags)
{
    name_request("open of %s", path);
    if (request_must_fail())
        return fail_with(ENOMEM);
    struct file *file = calloc(1, sizeof *file);
    int fd = file ? eventfd(0, EFD_NONBLOCK | (flags & O_CLOEXEC ? EFD_CLOEXEC : 0)) : -1;
    if (fd >= MAX_DESCRIPTORS) {
        close(fd);
        fd = fail_with(EMFILE);
    }
    if (fd < 0) {
        free(file);
        return -1;
    }
    file->fd = fd;
    file->gpu = names_gpu(path) ? &module.gpus[minor_of(path)] : NULL;
    file->is_uvm = !strcmp(path, UVM_NODE);
    file->never_blocks = flags & O_NONBLOCK;
    list_append(&module.files, &file->link);
    module.counts.descriptors++;
    node_descriptors[fd / WORD_BITS] |= UINT64_C(1) << fd % WORD_BITS;
    return fd;
}

int node_open(const char *path, int flags)
{
    if (!node_exists(path))
        return fail_with(settings_are_valid ? ENOENT : EINVAL); /* a wrong variable is no missing GPU */
    lock_module();
    int fd = open_file(path, flags);
    unlock_module();
    return fd;
}

void file_forget(int fd)
{
    node_descriptors[fd / WORD_BITS] &= ~(UINT64_C(1) << fd % WORD_BITS);
    struct file *file = file_find(fd);
    if (file) {
        if (file->event_client)
            event_file_close(file, file->event_client);
        free_clients_of(file);
        uvm_end(&file->uvm);
        list_remove(&file->link);
        module.counts.descriptors--;
        free(file);
    }
}

void node_close(int fd)
{
    if (getpid() != module_process) /* a child of vfork, which shares this memory */
        return;
    lock_module();
    file_forget(fd);
    unlock_module();
}

/* Gives NULL after a refusal. */
static struct file *own_file(int fd)
{
    struct file *file = file_find(fd);
    if (!file)
        refuse(RM_INVALID_CLIENT, "descriptor %d was opened before a fork, and belongs to the parent", fd);
    return file;
}

int node_ioctl(int fd, unsigned long request, void *argument)
{
    lock_module();
    name_request("%s", rm_escape_name(_IOC_NR(request)));
    struct file *file = own_file(fd);
    module.interrupted = module.interrupts && !module.interrupted;
    int error = !file                ? EINVAL
                : module.interrupted ? EINTR
                : file->is_uvm       ? uvm_run(&file->uvm, request, argument)
                                     : escape_run(file, request, argument);
    unlock_module();
    return error ? fail_with(error) : 0;
}

void *node_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    void *mapped = MAP_FAILED;
    lock_module();
    name_request("mmap");
    struct file *file = own_file(fd);
    if (file && offset)
        refuse(RM_INVALID_OFFSET, "the offset must be 0; MAP_MEMORY takes the real one");
    if (!file || offset)
        errno = EINVAL;
    else if (request_must_fail())
        errno = ENOMEM;
    else
        mapped = memory_mmap(file, address, bytes, protection, flags);
    unlock_module();
    return mapped;
}

void node_clear_event(int fd)
{
    eventfd_t count;
    int saved_errno = errno;
    if (getpid() == module_process)
        eventfd_read(fd, &count);
    errno = saved_errno;
}
