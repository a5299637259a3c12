/* All that a kernel wrote is there for the next kernel, and for a host that has seen its event, while the stream is
 * still busy. Only a real GPU has the caches and queues that could break this.
 *
 * Usage: visibility [ROUNDS] */
#include "tests/support/kernels.h"
#include "tests/support/random.h"

enum { KERNELS = 16, BLOCK = 256, MOST_BLOCKS = 256, MOST_WORDS = MOST_BLOCKS * BLOCK, USUAL_ROUNDS = 4 };

/* Each thread adds one to the word of its mirror image, which another SM wrote, and stores it on both sides. */
static const char ptx[] =
    ".version 7.0\n"
    ".target sm_75\n"
    ".address_size 64\n"
    ".visible .entry relay(.param .u64 to, .param .u64 from, .param .u64 host, .param .u32 words)\n"
    "{\n"
    "    .reg .u32 %thread, %block, %size, %mirror, %value;\n"
    "    .reg .u64 %to, %from, %host;\n"
    "    ld.param.u64 %to, [to];\n"
    "    ld.param.u64 %from, [from];\n"
    "    ld.param.u64 %host, [host];\n"
    "    ld.param.u32 %mirror, [words];\n"
    "    mov.u32 %thread, %tid.x;\n"
    "    mov.u32 %block, %ctaid.x;\n"
    "    mov.u32 %size, %ntid.x;\n"
    "    mad.lo.u32 %thread, %block, %size, %thread;\n"
    "    sub.u32 %mirror, %mirror, %thread;\n"
    "    mad.wide.u32 %from, %mirror, 4, %from;\n"
    "    mad.wide.u32 %to, %thread, 4, %to;\n"
    "    mad.wide.u32 %host, %thread, 4, %host;\n"
    "    ld.global.u32 %value, [%from+-4];\n"
    "    add.u32 %value, %value, 1;\n"
    "    st.global.u32 [%to], %value;\n"
    "    st.global.u32 [%host], %value;\n"
    "    ret;\n"
    "}\n";

static CUfunction relay;
static CUstream stream;
static CUdeviceptr buffers[2];
static CUevent events[KERNELS];
static volatile uint32_t *results[KERNELS];

/* The last words are written last, so they are read first. */
static unsigned stale_words(const volatile uint32_t *words, uint32_t count, uint32_t expected)
{
    unsigned stale = 0;
    while (count--)
        stale += words[count] != expected;
    return stale;
}

static void run_round(uint32_t start, uint32_t blocks)
{
    uint32_t words = blocks * BLOCK;
    REQUIRE(cuMemsetD32Async(buffers[0], start, words, stream));
    for (unsigned i = 0; i < KERNELS; i++) {
        void *parameters[] = {&buffers[!(i % 2)], &buffers[i % 2], (void *)&results[i], &words};
        REQUIRE(cuLaunchKernel(relay, blocks, 1, 1, BLOCK, 1, 1, 0, stream, parameters, NULL));
        REQUIRE(cuEventRecord(events[i], stream));
    }
    /* Checking one takes so long that the next has ended. So the host begins with any. */
    for (unsigned first = random_below(KERNELS), i = 0; i < KERNELS; i++) {
        unsigned kernel = (first + i) % KERNELS;
        REQUIRE(cuEventSynchronize(events[kernel]));
        CHECK_EQUAL(stale_words(results[kernel], words, start + kernel + 1), 0);
    }
}

int main(int count, char **arguments)
{
    unsigned rounds = count > 1 ? strtoul(arguments[1], NULL, 10) : USUAL_ROUNDS;
    CUcontext context = new_context(0);
    relay = load_function(ptx, "relay");
    stream = new_stream();
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = new_device_memory(MOST_WORDS * sizeof(uint32_t));
    for (unsigned i = 0; i < KERNELS; i++) {
        results[i] = new_pinned_memory(MOST_WORDS * sizeof(uint32_t));
        REQUIRE(cuEventCreate(&events[i], i % 2 ? CU_EVENT_DISABLE_TIMING : CU_EVENT_DEFAULT));
    }
    for (unsigned round = 0; round < rounds && !checks_failed; round++)
        run_round(round * KERNELS, 1 + random_below(MOST_BLOCKS));
    REQUIRE(cuCtxDestroy(context));
    return check_summary();
}
