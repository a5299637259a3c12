/* The two wires between a process and a GPU: the doorbell in, and interrupts out. */
#include "softgpu/engines/engines.h"
#include "util/log.h"

#include <stdatomic.h>
#include <sys/eventfd.h>

enum { TOKEN_MARK = 1 << 16 };

void gpu_init(struct gpu *gpu, unsigned index)
{
    gpu->index = index;
    pthread_mutex_init(&gpu->listeners_lock, NULL);
    list_init(&gpu->listeners);
}

uint32_t channel_token(uint32_t id)
{
    return TOKEN_MARK | id;
}

/* A ring is a plain store, and the next may overwrite it before it is heard. So any ring counts for all channels. */
uint64_t gpu_count_rings(struct gpu *gpu)
{
    _Atomic uint32_t *registers = gpu->usermode;
    if (registers && registers[USERMODE_DOORBELL / sizeof *registers] != DOORBELL_SILENT) {
        uint32_t token = atomic_exchange(&registers[USERMODE_DOORBELL / sizeof *registers], DOORBELL_SILENT);
        if ((token ^ TOKEN_MARK) < CHIP_CHANNELS)
            gpu->rings++;
        else if (token != DOORBELL_SILENT)
            log_error("software GPU: the doorbell got %#x, which is no channel's token", token);
    }
    return gpu->rings;
}

void gpu_add_listener(struct gpu *gpu, struct listener *listener)
{
    pthread_mutex_lock(&gpu->listeners_lock);
    list_append(&gpu->listeners, &listener->link);
    pthread_mutex_unlock(&gpu->listeners_lock);
}

void gpu_remove_listener(struct gpu *gpu, struct listener *listener)
{
    pthread_mutex_lock(&gpu->listeners_lock);
    list_remove(&listener->link);
    pthread_mutex_unlock(&gpu->listeners_lock);
}

void gpu_forget_descriptor(struct gpu *gpu, int fd)
{
    pthread_mutex_lock(&gpu->listeners_lock);
    LIST_FOR_EACH (listener, &gpu->listeners, struct listener, link)
        if (listener->fd == fd)
            list_remove(&listener->link);
    pthread_mutex_unlock(&gpu->listeners_lock);
}

bool gpu_arm_listeners(struct gpu *gpu, const void *owner, uint32_t source, uint32_t action)
{
    bool found = false;
    pthread_mutex_lock(&gpu->listeners_lock);
    LIST_FOR_EACH (listener, &gpu->listeners, struct listener, link) {
        if (listener->owner == owner && listener->source == source) {
            if (source == RM_NOTIFIER_CHANNEL_ERROR) /* the non-stalling ones are always armed */
                listener->action = action;
            found = true;
        }
    }
    pthread_mutex_unlock(&gpu->listeners_lock);
    return found;
}

/* As in the real module, the host's listeners hear the non-stalling interrupts of every engine. */
void gpu_interrupt(struct gpu *gpu, uint32_t source)
{
    pthread_mutex_lock(&gpu->listeners_lock);
    LIST_FOR_EACH (listener, &gpu->listeners, struct listener, link) {
        bool hears =
            listener->source == source || (listener->source == RM_NOTIFIER_HOST && source != RM_NOTIFIER_CHANNEL_ERROR);
        if (!hears || listener->action == RM_NOTIFY_NEVER)
            continue;
        eventfd_write(listener->fd, 1);
        if (listener->action == RM_NOTIFY_ONCE)
            listener->action = RM_NOTIFY_NEVER;
    }
    pthread_mutex_unlock(&gpu->listeners_lock);
}
