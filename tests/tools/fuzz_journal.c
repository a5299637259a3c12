/* A libFuzzer target: lays any bytes out as the journal of a process that has crashed, and makes a trace of it. */
#include "tests/support/fuzz.h"
#include "tools/command.h"
#include "tools/trace/events.h"
#include "tools/trace/output.h"
#include "tools/trace/summary.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { CHUNKS = 3, NAME_BYTES = 64 };

/* A journal is too large to be an input, so these are the parts that get bytes. The records follow. */
struct input {
    uint8_t is_simulated, has_counts, ends_late, device, roles[CHUNKS];
    struct {
        uint32_t used_bytes, run;
        int32_t next;
    } states[CHUNKS];
    struct journal_device clock;
    char names[NAME_BYTES];
};

void give_up(UNUSED const char *format, ...)
{
    abort();
}

static struct journal *start(void)
{
    struct journal *journal =
        mmap(NULL, sizeof *journal, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require_memory(journal != MAP_FAILED);
    output_open("/dev/null");
    output_start();
    events_start_clock();
    return journal;
}

/* The first chunk of the input is the journal's last, so that a run can pass its end. */
static void lay_out(struct journal *journal, const struct input *input, const uint8_t *records, size_t size)
{
    journal->is_simulated = input->is_simulated & 1;
    journal->has_counts = input->has_counts & 1;
    memset(journal->devices, 0, sizeof journal->devices);
    memcpy(&journal->devices[input->device % JOURNAL_DEVICES], &input->clock, sizeof input->clock);
    memcpy(journal->names, input->names, NAME_BYTES);
    for (unsigned i = 0; i < CHUNKS; i++) {
        unsigned chunk = (JOURNAL_CHUNKS - 1 + i) % JOURNAL_CHUNKS;
        size_t bytes = MIN(MIN(size, input->states[i].used_bytes), CHUNK_BYTES);
        journal->roles[chunk] = input->roles[i];
        journal->states[chunk] =
            (struct chunk_state){input->states[i].used_bytes, input->states[i].next, input->states[i].run};
        memset(mempcpy(journal->chunks[chunk], records, bytes), 0, CHUNK_BYTES - bytes);
        records += bytes;
        size -= bytes;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct journal *journal;
    struct input input;
    if (size < sizeof input)
        return 0;
    memcpy(&input, bytes, sizeof input);
    journal = journal ?: start();
    lay_out(journal, &input, bytes + sizeof input, size - sizeof input);
    struct traced_process *process = process_begin(1, journal);
    if (input.ends_late & 1)
        process_read(process, false);
    while (process_read(process, true))
        continue;
    process_end(process, &(struct losses){0});
    summary_print();
    return 0;
}
