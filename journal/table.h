/* How our libcudart and libcupti reach the driver's journal: a table of cuGetExportTable. */
#pragma once

#include "journal/calls.h"
#include "journal/read.h"

/* The bytes of a CUuuid. The last letter changes with the table, or with anything that passes through it. */
#define JOURNAL_UUID "Doorbell trace2"
#define JOURNAL_UUID_TEXT "446f6f72-6265-6c6c-2074-726163653200"

/* What a handle can be asked for. NULL is the current context, or a default stream. */
enum identity {
    ID_OF_CONTEXT,
    ID_OF_CONTEXT_DEVICE,
    ID_OF_STREAM,
    ID_OF_GRAPH,
    ID_OF_EXECUTABLE,
    ID_OF_NODE,
    HANDLE_OF_CONTEXT,
    NAME_OF_FUNCTION, /* a pointer to its text */
};

struct journal_table {
    const _Atomic unsigned *calls_are_watched;
    void (*call_begins)(struct call *call);
    void (*call_ends)(struct call *call);

    bool (*may_attach)(const struct listener *listener);
    bool (*attach)(const struct listener *listener, bool wants_records);
    void (*detach)(const struct listener *listener);

    /* As in write.h. They may be called only while `recording` or `traced` is set. */
    const _Atomic bool *recording, *traced;
    void (*add)(enum record_kind kind, const void *record, size_t bytes);
    void (*note)(enum note_kind kind, uint64_t id, uint32_t domain, uint64_t start, const char *text);
    uint32_t (*name)(const char *text);
    const char *(*text)(uint32_t name);

    /* Visits all that has been finished, and gives the number of records dropped since the last time. */
    uint64_t (*read)(const struct journal_visitor *visitor);

    /* It gives false for a bad handle. */
    bool (*identify)(enum identity identity, void *handle, uint64_t *id);
};
