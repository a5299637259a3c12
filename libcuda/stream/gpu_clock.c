#include "libcuda/stream/gpu_clock.h"

#include <stdio.h>

/* About a tenth of a second, in which two clocks drift apart by a few microseconds, and that evenly. */
enum { TICKS_PER_SAMPLE = 1 << 28 };
enum { TICKS_PER_RETRY = TICKS_PER_SAMPLE / 1000 }; /* a device's work gets no records before its first sample */

_Static_assert((int)KMD_MAX_GPUS <= JOURNAL_DEVICES, "the journal has a place for each device");

_Atomic uint64_t next_clock_samples[KMD_MAX_GPUS];
static struct lock lock = LOCK_OF(RANK_GPU_CLOCKS);

static void introduce(struct journal *journal, const struct device *device, struct clock_pair first)
{
    struct journal_device *entry = &journal->devices[device->ordinal];
    snprintf(entry->name, sizeof entry->name, "%s", device->gpu->name);
    entry->minor = device->gpu->minor;
    entry->first = first;
    journal->is_simulated = code_observer && code_observer->runs_grids;
    journal->has_counts = journal->is_simulated && journal_is_for_tool();
}

void gpu_clock_sample(struct device *device)
{
    struct journal *journal = journal_open();
    struct clock_pair sample;
    lock_take(&lock);
    if (ticks_now() >= next_clock_samples[device->ordinal]) {
        bool is_sampled = journal && kmd_gpu_sample_time(device->gpu, &sample.from, &sample.to) == KMD_OK;
        if (is_sampled) {
            struct journal_device *entry = &journal->devices[device->ordinal];
            if (!entry->sample_count)
                introduce(journal, device, sample);
            entry->recent[entry->sample_count % RECENT_SAMPLES] = sample;
            entry->sample_count++;
        }
        next_clock_samples[device->ordinal] = ticks_now() + (is_sampled ? TICKS_PER_SAMPLE : TICKS_PER_RETRY);
    }
    lock_give(&lock);
}
