/* The reservation of a card in the exclusive compute mode. It is the one thing that the software GPUs of different
 * processes have in common: a lock on a file, which the system drops when its holder dies, as the real module does. */
#include "softgpu/module/module.h"
#include "util/variable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum rm_status reservation_take(struct object *object)
{
    struct subdevice *subdevice = (struct subdevice *)object;
    enum card_state state = settings.cards[gpu_index(object->gpu)];
    if (state == CARD_PROHIBITED)
        return RM_STATE_IN_USE;
    if (state != CARD_EXCLUSIVE)
        return refuse(RM_NOT_SUPPORTED, "only a card in the exclusive mode needs a reservation");

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/doorbell-softgpu-%u-%u.lock", GUARDED_VARIABLE("TMPDIR") ?: P_tmpdir,
             (unsigned)geteuid(), gpu_index(object->gpu));
    int fd = open(path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR);
    if (fd < 0)
        return refuse(RM_OPERATING_SYSTEM, "cannot open %s: %m", path);
    if (flock(fd, LOCK_EX | LOCK_NB)) {
        enum rm_status status =
            errno == EWOULDBLOCK ? RM_STATE_IN_USE : refuse(RM_OPERATING_SYSTEM, "cannot lock %s: %m", path);
        close(fd);
        return status;
    }
    subdevice->has_reservation = true;
    subdevice->lock_fd = fd;
    return RM_OK;
}

void reservation_drop(struct object *object)
{
    struct subdevice *subdevice = (struct subdevice *)object;
    if (!subdevice->has_reservation)
        return;
    flock(subdevice->lock_fd, LOCK_UN); /* a forked child may hold a copy of the descriptor */
    close(subdevice->lock_fd);
    subdevice->has_reservation = false;
}
