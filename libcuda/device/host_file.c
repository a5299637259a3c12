#include "libcuda/device/host_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* No process can take pages away under another's mapping. */
enum { SEALS = F_SEAL_SHRINK | F_SEAL_GROW };

static const char mark[] = "Doorbell file 1";

struct trailer {
    char mark[sizeof mark];
    struct host_label label;
};

CUresult host_file_create(const struct host_label *label, int *fd)
{
    struct trailer trailer = {.label = *label};
    struct rlimit limit;
    memcpy(trailer.mark, mark, sizeof mark);
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < label->bytes + sizeof trailer) /* it would be killed */
        return fail(CUDA_ERROR_OUT_OF_MEMORY, "sharing needs a file of %lu bytes; raise `ulimit -f`",
                    label->bytes + sizeof trailer);
    int made = memfd_create("doorbell shared", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (made < 0)
        return fail(CUDA_ERROR_OPERATING_SYSTEM, "cannot make a descriptor to share: %m");
    if (pwrite(made, &trailer, sizeof trailer, (off_t)label->bytes) != sizeof trailer ||
        fcntl(made, F_ADD_SEALS, SEALS)) {
        close(made);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *fd = made;
    return CUDA_SUCCESS;
}

bool host_file_read(int fd, enum host_file_kind kind, struct host_label *label)
{
    struct trailer trailer;
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) ||
        pread(fd, &trailer, sizeof trailer, status.st_size - (off_t)sizeof trailer) != sizeof trailer)
        return false;
    *label = trailer.label;
    return !memcmp(trailer.mark, mark, sizeof mark) && label->kind == kind &&
           label->bytes == status.st_size - sizeof trailer;
}
