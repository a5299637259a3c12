/* The order of all locks in libcuda. A thread waits only for a lock that stands below all that it holds. It may try any
 * lock, and take a recursive one again. */
#pragma once

enum lock_rank {
    RANK_INIT,            /* cuInit */
    RANK_SELFTEST,        /* the short check of a device */
    RANK_PRIMARY_CONTEXT, /* the start and end of a device's primary context */
    RANK_SHARES,          /* the descriptions of green contexts; held while masks are measured */
    RANK_CAPTURE,         /* all stream captures; a recapture's callback may update an executable graph */
    RANK_EXECUTABLE,      /* an executable graph */
    RANK_LIBRARY,         /* a library's code and kernels */
    RANK_MODULES,         /* all modules */
    RANK_DEVICE,          /* a device's primary and courier contexts */
    RANK_TEXTURES,        /* a context's textures */
    RANK_STAGING,         /* one direction of copies through pinned buffers */
    RANK_NETWORK,         /* a network of kernels */
    RANK_STACKS,          /* a context's local memory */
    RANK_NEST,            /* what a context's kernels have launched */
    RANK_EVENT,           /* an event */
    RANK_PRIVATE_STORAGE, /* what NVIDIA's runtime keeps in contexts */
    RANK_CONTEXT,         /* a context's lists */
    RANK_STREAM,          /* a stream */
    RANK_BUSY_STREAMS,    /* a context's list of them */
    RANK_HOST_QUEUE,      /* a stream's */
    RANK_QUEUES,          /* a context's channels */
    RANK_SPARE_QUEUE,     /* a context's spare channels */
    RANK_FOREIGN_WAITS,
    RANK_DEVICE_RUNTIMES, /* the list of them */
    RANK_DEVICE_RUNTIME,  /* a context's printf, assert and malloc */
    RANK_VIRTUAL_MEMORY,
    RANK_SHARED_MEMORY, /* what has been opened from other processes */
    RANK_SHARED_EVENTS,
    RANK_DUE_CALLS, /* held while deferred calls run */
    RANK_POOLS,     /* all memory pools */
    RANK_GRAPH_MEMORY,
    RANK_DEFERRED_CALLS, /* the lists of them */
    RANK_CLOCK_REQUESTS,
    RANK_WORKERS,
    RANK_SEMAPHORES,
    RANK_PEER_GRANTS, /* which contexts have enabled peer access */
    RANK_HEAP,        /* a heap */
    RANK_PAGE_TABLES, /* the changing of bindings of video memory */
    RANK_REGIONS,     /* the managed allocations that may move */
    RANK_MOVES,       /* of managed memory */
    RANK_ACTIVATION,  /* the making of a device's address space, and the linking of peers */
    RANK_PINNINGS,
    RANK_FAULT, /* the explaining of one */
    RANK_BINDINGS,
    RANK_WINDOWS,      /* the opening of a CPU's view of video memory */
    RANK_GRAPH_CLAIMS, /* which graphs with memory nodes are instantiated */
    RANK_FD_SERVER,
    RANK_GPU_CLOCKS,    /* the sampling of one for the journal */
    RANK_LOG_CALLBACKS, /* a failure may be logged under any lock above, and under none below */
    RANK_ALLOCATIONS,   /* the table of them */
    RANK_ADVICE,
    RANK_KNOWN_WAITS,
    RANK_FOREIGN_ACCESSES,
    RANK_LIVE_CONTEXTS,
    RANK_RETIRED_CONTEXTS,
    RANK_ORPHAN_STREAMS, /* those of contexts that have ended */
    RANK_HANDLE_POOL,    /* a pool of handles */
    RANK_GUARD,          /* the freed allocations whose reuse is delayed */
    RANK_LOG_HISTORY,
};
