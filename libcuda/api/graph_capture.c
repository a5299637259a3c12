/* Stream capture. */
#include "libcuda/api/arguments.h"

CUresult api_cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    return capture_begin(stream, mode);
}

CUresult api_cuStreamBeginCaptureToGraph(CUstream handle, CUgraph given, const CUgraphNode *nodes,
                                         const CUgraphEdgeData *data, size_t count, CUstreamCaptureMode mode)
{
    struct stream *stream;
    struct graph *graph;
    struct dependencies after = {nodes, data, count};
    TRY(stream_from_handle(handle, &stream));
    TRY(graph_to_edit(given, &graph));
    return capture_begin_into(stream, graph, after, mode);
}

CUresult api_cuStreamEndCapture(CUstream handle, CUgraph *out)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    return capture_end(stream, out);
}

CUresult api_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    NEED(mode);
    *mode = capture_exchange_mode(*mode);
    return CUDA_SUCCESS;
}

CUresult api_cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
                                       const CUgraphNode **nodes, const CUgraphEdgeData **data, size_t *count)
{
    struct stream *stream;
    struct capture_report report = {.wants_frontier = nodes || data || count};
    TRY(stream_from_handle(handle, &stream));
    NEED(status);
    TRY(capture_report_on(stream, &report));
    *status = report.status;
    if (id)
        *id = report.id;
    if (graph)
        *graph = (CUgraph)report.graph;
    if (nodes)
        *nodes = report.frontier.nodes;
    if (data)
        *data = report.frontier.data;
    if (count)
        *count = report.frontier.count;
    return CUDA_SUCCESS;
}

CUresult api_cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return api_cuStreamGetCaptureInfo_v3(stream, status, NULL, NULL, NULL, NULL, NULL);
}

CUresult api_cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode *nodes, const CUgraphEdgeData *data,
                                                  size_t count, unsigned flags)
{
    struct stream *stream;
    TRY(stream_from_handle(handle, &stream));
    REFUSE_IF(flags > CU_STREAM_SET_CAPTURE_DEPENDENCIES, "unknown flags %#x for the dependencies of a capture", flags);
    return capture_update_frontier(stream, (struct dependencies){nodes, data, count}, flags);
}
