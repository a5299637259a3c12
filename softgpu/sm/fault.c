/* Says what went wrong and where: the kernel, the block, the thread and the instruction. */
#include "sass/label.h"
#include "softgpu/sm/address.h"
#include "softgpu/sm/watcher.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static bool read_memory(struct worker *worker, uint64_t address, void *to, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        const struct sm_mapping *mapping = find_mapping(worker, address + i);
        if (!mapping)
            return false;
        ((uint8_t *)to)[i] = *mapped_address(mapping, address + i);
    }
    return true;
}

/* Gives the size of its code. Without a label, that has no known end. */
static uint64_t name_kernel(struct worker *worker, char *name, size_t capacity)
{
    uint64_t program = worker->grid->launch.program_address;
    struct sass_label label;
    if (read_memory(worker, program - sizeof label, &label, sizeof label) && label.magic == SASS_LABEL_MAGIC) {
        size_t length = MIN(label.name_bytes, capacity - 1);
        name[length] = '\0';
        if (read_memory(worker, program - sizeof label - label.name_bytes, name, length))
            return label.code_bytes;
    }
    snprintf(name, capacity, "at %#" PRIx64, program);
    return INT64_MAX;
}

FAULTS static void report(struct warp *warp, unsigned lane, enum sm_fault_kind kind, const char *cause)
{
    struct worker *worker = warp->worker;
    struct sm_fault *record = &worker->fault;
    const struct step *step = worker->step;
    uint64_t program = worker->grid->launch.program_address;
    record->kind = kind;
    record->pc = step ? step->address : warp->address;
    for (unsigned axis = 0; axis < 3; axis++) {
        record->block[axis] = warp->block->index[axis];
        record->thread[axis] = warp->rows[ROW_THREAD_INDEX + axis].lane[lane];
    }
    bool is_inside = record->pc - program < name_kernel(worker, record->kernel, sizeof record->kernel);

    /* Offsets count from the kernel's start, as in a listing. */
    uint64_t offset = is_inside ? record->pc - program : record->pc;
    char text[SASS_TEXT_BYTES] = "";
    if (step && step->instruction)
        sass_print(model_of(worker->grid)->target, step->instruction, (int64_t)offset, text);
    snprintf(record->instruction, sizeof record->instruction, "%.*s", (int)sizeof record->instruction - 1, text);
    char message[sizeof record->message + sizeof record->kernel];
    snprintf(message, sizeof message, "%s, in kernel %s, block (%u,%u,%u), thread (%u,%u,%u), %s%#" PRIx64 "%s%s",
             cause, record->kernel, record->block[0], record->block[1], record->block[2], record->thread[0],
             record->thread[1], record->thread[2], is_inside ? "at +" : "in a function outside it, at ", offset,
             *text ? ": " : "", text);
    snprintf(record->message, sizeof record->message, "%.*s", (int)sizeof record->message - 1, message);
    WATCH_WARP(warp, fault, warp, lane, record, cause);
    longjmp(worker->on_stop, 1);
}

void fault(struct warp *warp, unsigned lane, enum sm_fault_kind kind, const char *format, ...)
{
    char cause[3 * SASS_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    warp->worker->fault = (struct sm_fault){0};
    report(warp, lane, kind, cause);
}

void fault_access(struct warp *warp, unsigned lane, enum sm_fault_kind kind, const char *space, uint64_t address,
                  unsigned bytes, bool is_write)
{
    const char *problem = kind == SM_FAULT_MISALIGNED      ? "misaligned address"
                          : kind == SM_FAULT_OUT_OF_RANGE  ? "address out of range"
                          : kind == SM_FAULT_ADDRESS_SPACE ? "operation not allowed in this address space"
                                                           : "illegal address";
    char cause[SASS_TEXT_BYTES];
    snprintf(cause, sizeof cause, "%s: %s of %u bytes at %s address %#" PRIx64, problem, is_write ? "write" : "read",
             bytes, space, address);
    warp->worker->fault = (struct sm_fault){.address = address, .is_write = is_write};
    report(warp, lane, kind, cause);
}

void fault_unsupported(struct warp *warp, const char *what)
{
    fault(warp, first_lane(warp->active), SM_FAULT_ILLEGAL_INSTRUCTION, "the software GPU does not implement %s", what);
}

void fault_of_grid(struct grid *grid, enum sm_fault_kind kind, const char *cause)
{
    struct sm_fault *record = &grid->fault;
    *record = (struct sm_fault){.kind = kind, .pc = grid->launch.program_address};
    snprintf(record->kernel, sizeof record->kernel, "at %#" PRIx64, record->pc);
    snprintf(record->message, sizeof record->message, "%s, in kernel at %#" PRIx64, cause, record->pc);
    grid->stopping = true;
}
