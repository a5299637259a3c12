/* Events: query, elapsed time and ordering between streams. */
#include "conform.h"

static CUevent new_event(unsigned flags)
{
    CUevent event;
    NEED(cuEventCreate(&event, flags));
    return event;
}

int main(void)
{
    struct gate gate = {0, 0};
    CUstream producer, consumer;
    CUevent event;
    unsigned count = 256, seed = 4, mul = 3, add = 1;
    float ms;

    begin_with_context();
    CUmodule module = load_module("kernels.cubin");
    CUfunction fill = get_function(module, "fill"), affine = get_function(module, "affine");
    CUdeviceptr data = device_alloc(count * 4);
    void *fill_params[] = {&data, &count, &seed}, *affine_params[] = {&data, &count, &mul, &add};
    CUevent start = new_event(0), stop = new_event(CU_EVENT_BLOCKING_SYNC),
            untimed = new_event(CU_EVENT_DISABLE_TIMING);
    CUevent doomed = new_event(0);
    NEED(cuStreamCreate(&producer, CU_STREAM_NON_BLOCKING));
    NEED(cuStreamCreate(&consumer, CU_STREAM_NON_BLOCKING));

    SHOW("create with unknown flags", cuEventCreate(&event, 0x100));
    SHOW("create interprocess with timing", cuEventCreate(&event, CU_EVENT_INTERPROCESS));
    SHOW("unrecorded, query", cuEventQuery(start));
    SHOW("unrecorded, synchronize", cuEventSynchronize(start));
    SHOW("unrecorded, wait", cuStreamWaitEvent(consumer, start, 0));
    SHOW("unrecorded, elapsed", cuEventElapsedTime(&ms, start, stop));
    SHOW("wait with unknown flags", cuStreamWaitEvent(consumer, start, 0x10));
    SHOW("external record outside a capture", cuEventRecordWithFlags(untimed, producer, CU_EVENT_RECORD_EXTERNAL));

    /* First use may allocate and synchronize, so it must not happen behind the gate. */
    NEED(launch(fill, count, producer, fill_params));
    NEED(cuEventRecord(start, producer));
    NEED(cuStreamWaitEvent(consumer, start, 0));
    NEED(launch(affine, count, consumer, affine_params));
    NEED(cuCtxSynchronize());
    SHOW("elapsed with only the start recorded", cuEventElapsedTime(&ms, start, stop));

    seed = 5;
    NEED(cuLaunchHostFunc(producer, gate_wait, &gate));
    NEED(launch(fill, count, producer, fill_params));
    NEED(cuEventRecord(stop, producer));
    NEED(cuEventRecord(untimed, producer));
    NEED(cuEventRecord(doomed, producer));
    NEED(cuStreamWaitEvent(consumer, doomed, 0));
    SHOW("pending, destroy", cuEventDestroy(doomed));
    NEED(launch(affine, count, consumer, affine_params));
    settle();
    SHOW("pending, query", cuEventQuery(stop));
    SHOW("pending, elapsed", cuEventElapsedTime(&ms, start, stop));
    SHOW("pending, elapsed without timing", cuEventElapsedTime(&ms, start, untimed));
    SHOW("pending, query the waiting stream", cuStreamQuery(consumer));
    show_bool("gate still holds", gate_holds(&gate));
    gate_open(&gate);

    SHOW("synchronize", cuEventSynchronize(stop));
    SHOW("complete, query", cuEventQuery(stop));
    SHOW_INT("mismatches across streams", cuStreamSynchronize(consumer),
             device_mismatches(data, count, seed, mul, add));
    SHOW_BOOL("elapsed covers the 30 ms hold", cuEventElapsedTime(&ms, start, stop), ms > 25 && ms < 20000);
    SHOW_BOOL("elapsed backwards is negative", cuEventElapsedTime(&ms, stop, start), ms < 0);
    SHOW_BOOL("elapsed to itself is zero", cuEventElapsedTime(&ms, stop, stop), ms == 0);
    SHOW("elapsed without timing", cuEventElapsedTime(&ms, start, untimed));
    NEED(cuEventRecord(start, producer));
    NEED(cuEventSynchronize(start));
    SHOW_BOOL("a second record replaces the first", cuEventElapsedTime(&ms, stop, start), ms >= 0);
    return 0;
}
