/* Counters that start anew: a stream's timeline as it passes 32 bits, a channel's ring, and its area for long commands.
 * No test can wait for 2^32 launches, so this one reaches into the stream and moves its timeline on. */
#include "libcuda/stream/stream.h"
#include "tests/libcuda/robust/job.h"
#include "tests/support/check.h"

enum { ROUNDS = 3000, STORED_WORDS = 1024 };

int main(void)
{
    static unsigned words[STORED_WORDS];
    struct job job;
    CUstream streams[2];
    CUevent event;
    CUdeviceptr values;
    if (!CHECK(!job_open(&job) && !cuEventCreate(&event, 0) && !cuMemAlloc(&values, sizeof words) &&
               !cuMemsetD32(values, 0, 1) && !cuCtxSynchronize()))
        return check_summary();
    for (unsigned i = 0; i < 2; i++) {
        CHECK_EQUAL(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
        struct stream *stream = (struct stream *)streams[i];
        *stream->timeline = stream->submitted = (UINT64_C(1) << (31 + i)) - ROUNDS / 2;
    }

    unsigned wanted = 0;
    for (unsigned round = 0; round < ROUNDS && !checks_failed; round++) {
        CUstream stream = streams[round / 3 % 2];
        words[STORED_WORDS - 2] = round;
        CHECK_EQUAL(cuStreamWaitEvent(stream, event, 0), CUDA_SUCCESS);
        CHECK_EQUAL(job_launch(&job, stream, values, 1, round), CUDA_SUCCESS);
        CHECK_EQUAL(job_launch(&job, stream, values, 1, 1), CUDA_SUCCESS);
        CHECK_EQUAL(cuMemcpyHtoDAsync(values + sizeof *words, words, sizeof words - sizeof *words, stream),
                    CUDA_SUCCESS);
        CHECK_EQUAL(cuEventRecord(event, stream), CUDA_SUCCESS);
        wanted = job_step(job_step(wanted, round), 1);
    }
    CHECK_EQUAL(cuEventSynchronize(event), CUDA_SUCCESS);
    CHECK_EQUAL(cuMemcpyDtoH(words, values, sizeof words), CUDA_SUCCESS);
    CHECK_EQUAL(words[0], wanted);
    CHECK_EQUAL(words[STORED_WORDS - 1], ROUNDS - 1);
    CHECK(*((struct stream *)streams[1])->timeline > UINT32_MAX);
    CHECK_EQUAL(job_close(&job), CUDA_SUCCESS);
    return check_summary();
}
