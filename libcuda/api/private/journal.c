/* The table through which our libcudart and libcupti reach the journal. */
#include "libcuda/api.h"
#include "libcuda/api/private/tables.h"
#include "libcuda/graph/executable.h"
#include "libcuda/graph/recorded.h"
#include "libcuda/module/module.h"
#include "util/log.h"

static uint64_t read_journal(const struct journal_visitor *visitor)
{
    /* It is no ranked lock, since the visitor calls the program, which may call anything. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct journal_reader reader;
    struct journal *journal = journal_is_for_tool() ? NULL : journal_open();
    if (!journal)
        return 0;
    pthread_mutex_lock(&lock);
    if (reader.journal != journal)
        reader = (struct journal_reader){journal};
    while (journal_read(&reader, visitor, false))
        continue;
    uint64_t dropped = atomic_exchange(&journal->dropped, 0) + reader.never_started;
    reader.never_started = 0;
    pthread_mutex_unlock(&lock);
    return dropped;
}

static CUresult name_function(void *handle, uint64_t *id)
{
    const char *name;
    TRY(handle_is(handle, MAGIC_KERNEL) ? api_cuKernelGetName(&name, handle) : api_cuFuncGetName(&name, handle));
    *id = (uintptr_t)name;
    return CUDA_SUCCESS;
}

/* A context that has faulted or ended still has its number. */
static CUresult identify_context(enum identity identity, void *handle, uint64_t *id)
{
    const struct context *context = handle ? context_of_handle(handle) : current_context;
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    *id = identity == ID_OF_CONTEXT          ? context->id
          : identity == ID_OF_CONTEXT_DEVICE ? (uint64_t)context->device->ordinal
                                             : (uintptr_t)context;
    return CUDA_SUCCESS;
}

static CUresult find_identity(enum identity identity, void *handle, uint64_t *id)
{
    struct stream *stream;
    struct executable *executable;
    struct graph *graph;
    struct node *node;
    switch (identity) {
    case ID_OF_STREAM:
        TRY(stream_from_handle(handle, &stream));
        *id = stream->id;
        break;
    case ID_OF_GRAPH:
        TRY(graph_from_handle(handle, &graph));
        *id = graph->id;
        break;
    case ID_OF_EXECUTABLE:
        TRY(executable_from_handle(handle, &executable));
        *id = executable->graph->id;
        break;
    case ID_OF_NODE:
        TRY(node_from_handle(handle, &node));
        *id = node_origin(node);
        break;
    case NAME_OF_FUNCTION: return name_function(handle, id);
    default: return identify_context(identity, handle, id);
    }
    return CUDA_SUCCESS;
}

/* Tools try a handle as one kind and then as another, so a refusal is no news for the log. */
static bool identify(enum identity identity, void *handle, uint64_t *id)
{
    bool was_muted = log_muted;
    log_muted = true;
    CUresult result = find_identity(identity, handle, id);
    log_muted = was_muted;
    return result == CUDA_SUCCESS;
}

const struct journal_table journal_table = {
    .calls_are_watched = &calls_are_watched,
    .call_begins = call_begins,
    .call_ends = call_ends,
    .may_attach = listener_may_attach,
    .attach = listener_attach,
    .detach = listener_detach,
    .recording = &recording,
    .traced = &traced,
    .add = journal_add,
    .note = journal_note,
    .name = journal_name,
    .text = journal_text,
    .read = read_journal,
    .identify = identify,
};
