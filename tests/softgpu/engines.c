/* The host, the copy engine and the compute engine's methods, without grids. */
#include "tests/softgpu/client.h"

#include <poll.h>
#include <unistd.h>

enum {
    WIDE = BITS_PUT(HOST_SEM_EXECUTE_PAYLOAD_64, 1),
    PITCH_COPY = COPY_NOT_PIPELINED | BITS_PUT(COPY_LAUNCH_DMA_SRC_PITCH, 1) | BITS_PUT(COPY_LAUNCH_DMA_DST_PITCH, 1),
    TIMEOUT_MS = 20000,
};

static struct client client;

static struct channel new_channel(uint32_t engine)
{
    struct channel channel;
    CHECK(channel_open(&channel, &client, engine, 0));
    return channel;
}

static void test_ring(void)
{
    struct channel channel = new_channel(RM_ENGINE_GRAPHICS);
    for (unsigned i = 0; i < 3 * RING_ENTRIES; i++)
        CHECK_EQUAL(finish(&channel), 0);

    uint32_t *word = take(&client, sizeof *word);
    push_semaphore(&channel, word, 1, SEM_RELEASE);
    enqueue(&channel);
    CHECK(stays(word, 0)); /* nobody rang */
    CHECK_EQUAL(finish(&channel), 0);
    CHECK_EQUAL(*word, 1);

    push_words(&channel, HEADER_IMMEDIATE, SUBCHANNEL_HOST, HOST_SEM_ADDRESS_HIGH, NULL, ARENA_ADDRESS >> 32);
    PUSH(&channel, HOST, SEM_ADDRESS_LOW, gpu_address(&client, word));
    push_words(&channel, HEADER_IMMEDIATE, SUBCHANNEL_HOST, HOST_SEM_PAYLOAD_LOW, NULL, 77);
    push_words(&channel, HEADER_IMMEDIATE, SUBCHANNEL_HOST, HOST_SEM_EXECUTE, NULL, SEM_RELEASE);
    CHECK_EQUAL(finish(&channel), 0);
    CHECK_EQUAL(*word, 77);
    release(&client, channel.group);
}

static void test_acquires(void)
{
    static const struct {
        uint32_t execute;
        uint64_t payload, too_early, enough;
    } cases[] = {
        {SEM_ACQUIRE_EQUAL, 5, 6, 5},
        {SEM_ACQUIRE_AT_LEAST, 5, 4, UINT32_MAX},
        {SEM_ACQUIRE_AT_LEAST | WIDE, UINT64_C(1) << 32, UINT32_MAX, UINT64_C(1) << 33},
        {SEM_ACQUIRE_CIRCULAR, 2, UINT32_MAX, 2},
        {SEM_ACQUIRE_CIRCULAR, UINT32_MAX, UINT32_MAX - 1, 1},
        {SEM_ACQUIRE_AND, 6, 9, 4},
        {SEM_ACQUIRE_NOR, ~1U, 1, 2},
    };
    struct channel waiter = new_channel(RM_ENGINE_GRAPHICS), other;
    CHECK(channel_open(&other, &client, RM_ENGINE_GRAPHICS, waiter.group));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t *semaphore = take(&client, sizeof *semaphore);
        uint32_t *passed = take(&client, sizeof *passed);
        *semaphore = cases[i].too_early;
        push_semaphore(&waiter, semaphore, cases[i].payload, cases[i].execute);
        push_semaphore(&waiter, passed, 1, SEM_RELEASE);
        submit(&waiter);
        CHECK(stays(passed, 0));
        push_semaphore(&other, semaphore, cases[i].enough, SEM_RELEASE | WIDE);
        submit(&other);
        CHECK(becomes(passed, 1));
    }
    release(&client, waiter.group);
}

static void test_releases(void)
{
    static const struct {
        enum host_reduction reduction;
        bool is_unsigned;
        uint32_t before, payload, after;
    } cases[] = {
        {SEM_MIN, false, 3, -2, -2},    {SEM_MIN, true, 3, -2, 3},      {SEM_MAX, false, -2, 3, 3},
        {SEM_XOR, true, 6, 3, 5},       {SEM_AND, true, 6, 3, 2},       {SEM_OR, true, 6, 3, 7},
        {SEM_ADD, true, -1, 3, 2},      {SEM_INCREMENT, true, 2, 3, 3}, {SEM_INCREMENT, true, 3, 3, 0},
        {SEM_DECREMENT, true, 0, 3, 3}, {SEM_DECREMENT, true, 2, 3, 1},
    };
    struct channel channel = new_channel(RM_ENGINE_GRAPHICS);
    uint32_t *words = take(&client, sizeof(uint32_t) * (COUNT_OF(cases) + 1));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        words[i] = cases[i].before;
        push_semaphore(&channel, &words[i], cases[i].payload,
                       SEM_REDUCTION | BITS_PUT(HOST_SEM_EXECUTE_REDUCTION, cases[i].reduction) |
                           BITS_PUT(HOST_SEM_EXECUTE_UNSIGNED, cases[i].is_unsigned));
    }
    struct semaphore_report *reports = take(&client, 3 * sizeof *reports);
    struct rm_time before, after;
    CHECK_EQUAL(control(&client, client.subdevice, RM_GET_TIME, &before), RM_OK);
    push_semaphore(&channel, &reports[0], UINT64_MAX, SEM_RELEASE | BITS_PUT(HOST_SEM_EXECUTE_TIMESTAMP, 1));
    PUSH(&channel, COMPUTE, SEMAPHORE_HIGH, HIGH_LOW(gpu_address(&client, &reports[1])), 7, COMPUTE_RELEASE);
    PUSH(&channel, COMPUTE, REPORT_PAYLOAD_LOW, 1, 2, gpu_address(&client, &reports[2]), ARENA_ADDRESS >> 32,
         BITS_PUT(COMPUTE_REPORT_EXECUTE_SIZE, RELEASE_TWO_WORDS) | BITS_PUT(COMPUTE_REPORT_EXECUTE_PAYLOAD_64, 1));
    CHECK_EQUAL(finish(&channel), 0);
    CHECK_EQUAL(control(&client, client.subdevice, RM_GET_TIME, &after), RM_OK);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_EQUAL(words[i], cases[i].after);
    CHECK_EQUAL(reports[0].payload, UINT32_MAX);
    CHECK_EQUAL(reports[1].payload, 7);
    CHECK(before.nanoseconds <= reports[0].nanoseconds && reports[0].nanoseconds <= reports[1].nanoseconds &&
          reports[1].nanoseconds <= after.nanoseconds);
    CHECK(reports[2].payload == 0x200000001 && !reports[2].nanoseconds);
    release(&client, channel.group);
}

static void test_inline_copy(void)
{
    struct channel channel = new_channel(RM_ENGINE_GRAPHICS);
    char *text = memset(take(&client, 16), '.', 15);
    PUSH(&channel, COMPUTE, LINE_LENGTH_IN, 5, 2, HIGH_LOW(gpu_address(&client, text + 1)), 7);
    PUSH(&channel, COMPUTE, LAUNCH_DMA, BITS_PUT(COMPUTE_LAUNCH_DMA_PITCH, 1));
    push_words(&channel, HEADER_SAME, SUBCHANNEL_COMPUTE, COMPUTE_LOAD_INLINE_DATA, "hello???world???", 4);
    CHECK_EQUAL(finish(&channel), 0);
    CHECK_CONTAINS(text, ".hello..world..");
    PUSH(&channel, COMPUTE, LOAD_INLINE_DATA, 0);
    CHECK_FAILS(&channel, XID_BAD_METHOD, "in LOAD_INLINE_DATA: there is more data");
    release(&client, channel.group);
}

static void push_copy(struct channel *channel, uint64_t to, uint64_t from, uint32_t length, uint32_t flags)
{
    PUSH(channel, COPY, OFFSET_IN_HIGH, HIGH_LOW(from), HIGH_LOW(to));
    PUSH(channel, COPY, LINE_LENGTH_IN, length);
    PUSH(channel, COPY, LAUNCH_DMA, PITCH_COPY | flags);
}

static void test_copies(uint32_t engine)
{
    struct channel channel = new_channel(engine);
    char *source = memcpy(take(&client, 16), "abcdefghijklmno", 16), *text = memset(take(&client, 32), '.', 31);
    uint64_t from = gpu_address(&client, source), to = gpu_address(&client, text);

    /* Through video memory, across the seam of two mappings */
    rm_handle halves[2];
    for (unsigned i = 0; i < COUNT_OF(halves); i++)
        CHECK(!alloc_video(&client, MIB, &halves[i]) &&
              !map_for_gpu(&client, halves[i], UNMAPPED_ADDRESS + i * MIB, MIB, 0));
    push_copy(&channel, UNMAPPED_ADDRESS + MIB - 3, from, 5, 0);
    push_copy(&channel, to, UNMAPPED_ADDRESS + MIB - 3, 5, 0);

    PUSH(&channel, COPY, PITCH_IN, 4, 3);
    PUSH(&channel, COPY, LINE_COUNT, 3);
    push_copy(&channel, to + 6, from, 2, BITS_PUT(COPY_LAUNCH_DMA_MULTI_LINE, 1));

    PUSH(&channel, COPY, REMAP_CONST_A, 'X' | 'Y' << 8, 0,
         REMAP_CONST_A | BITS_PUT(COPY_REMAP_COMPONENT_BYTES_MINUS_ONE, 1));
    push_copy(&channel, to + 15, 0, 3, BITS_PUT(COPY_LAUNCH_DMA_REMAP, 1));

    uint64_t *done = take(&client, sizeof *done);
    PUSH(&channel, COPY, SEMAPHORE_HIGH, HIGH_LOW(gpu_address(&client, done)), 1, 2);
    PUSH(&channel, COPY, REMAP,
         REMAP_SRC_Y | BITS_PUT(COPY_REMAP_DST_Y, REMAP_NO_WRITE) | BITS_PUT(COPY_REMAP_DST_Z, REMAP_SRC_X) |
             BITS_PUT(COPY_REMAP_SRC_COMPONENTS_MINUS_ONE, 1) | BITS_PUT(COPY_REMAP_DST_COMPONENTS_MINUS_ONE, 2));
    push_copy(&channel, to + 22, from, 2,
              BITS_PUT(COPY_LAUNCH_DMA_REMAP, 1) | BITS_PUT(COPY_LAUNCH_DMA_SEMAPHORE, COPY_RELEASE) |
                  BITS_PUT(COPY_LAUNCH_DMA_PAYLOAD_64, 1));
    CHECK_EQUAL(finish(&channel), 0);
    CHECK_CONTAINS(text, "abcde.ab.ef.ij.XYXYXY.b.ad.c...");
    CHECK_EQUAL(*done, 0x200000001);

    release(&client, halves[1]);
    push_copy(&channel, to, UNMAPPED_ADDRESS + MIB - 3, 5, 0);
    CHECK_FAILS(&channel, XID_MMU_FAULT, "the source at 0x300100000 is not mapped");
    struct rm_mmu_fault fault;
    CHECK_EQUAL(control(&client, channel.handle, RM_GET_MMU_FAULT, &fault), RM_OK);
    CHECK_EQUAL((uint64_t)fault.address_high << 32 | fault.address_low, UNMAPPED_ADDRESS + MIB);
    release(&client, halves[0]);
    release(&client, channel.group);
}

static void test_release_passes_copy(void)
{
    struct channel channel = new_channel(RM_ENGINE_COPY0 + 2);
    uint32_t *words = take(&client, 2 * sizeof *words);
    push_copy(&channel, gpu_address(&client, &words[1]), gpu_address(&client, &words[0]), sizeof *words, 0);
    push_semaphore(&channel, &words[0], 1, SEM_RELEASE);
    CHECK_EQUAL(finish(&channel), 0);
    CHECK_EQUAL(words[1], 1);
    release(&client, channel.group);
}

static struct pollfd listen_to(uint32_t notifier)
{
    int fd = open_gpu(&client, 0);
    rm_handle event;
    struct rm_os_event request = {client.root, client.device, fd};
    CHECK(!ioctl(fd, RM_IOCTL(RM_ESCAPE_ALLOC_OS_EVENT, sizeof request), &request) && !request.status);
    struct rm_event_parameters parameters = {client.root, client.subdevice, RM_CLASS_OS_EVENT,
                                             notifier | RM_EVENT_WITHOUT_DATA, fd};
    CHECK_EQUAL(alloc(&client, client.subdevice, RM_CLASS_OS_EVENT, &parameters, &event), RM_OK);
    return (struct pollfd){fd, POLLIN};
}

static void test_interrupts(void)
{
    struct pollfd any = listen_to(RM_NOTIFIER_HOST | RM_EVENT_NON_STALL), error = listen_to(RM_NOTIFIER_CHANNEL_ERROR);
    struct pollfd graphics = listen_to(RM_NOTIFIER_GRAPHICS | RM_EVENT_NON_STALL);
    struct channel compute = new_channel(RM_ENGINE_GRAPHICS), copy = new_channel(RM_ENGINE_COPY0 + 3);
    CHECK_EQUAL(poll(&any, 1, 0), 0);
    PUSH(&copy, COPY, LAUNCH_DMA, BITS_PUT(COPY_LAUNCH_DMA_INTERRUPT, COPY_NON_STALL_INTERRUPT));
    submit(&copy);
    CHECK_EQUAL(poll(&any, 1, TIMEOUT_MS), 1);
    CHECK_EQUAL(poll(&any, 1, 0), 0);
    CHECK_EQUAL(poll(&graphics, 1, 0), 0);
    PUSH(&compute, HOST, NON_STALL_INTERRUPT, 0);
    submit(&compute);
    CHECK_EQUAL(poll(&graphics, 1, TIMEOUT_MS), 1);
    CHECK_EQUAL(poll(&error, 1, 0), 0);

    CHECK_EQUAL(control(&client, client.subdevice, RM_SET_NOTIFICATION,
                        &(struct rm_notification){RM_NOTIFIER_CHANNEL_ERROR, RM_NOTIFY_ALWAYS}),
                RM_OK);
    PUSH(&copy, COMPUTE, NO_OPERATION, 0);
    CHECK_FAILS(&copy, XID_BAD_METHOD, "no SET_OBJECT has bound subchannel 1");
    CHECK_EQUAL(poll(&error, 1, TIMEOUT_MS), 1);
    CHECK_EQUAL(finish(&compute), 0); /* another group lives on */
    close(any.fd);
    close(error.fd);
    close(graphics.fd);
}

static void test_bad_commands(void)
{
    struct channel channel = new_channel(RM_ENGINE_GRAPHICS), sibling;
    CHECK(channel_open(&sibling, &client, RM_ENGINE_GRAPHICS, channel.group));
    push_words(&channel, HEADER_IMMEDIATE, SUBCHANNEL_COMPUTE, 0x510, NULL, 0);
    CHECK_FAILS(&channel, XID_BAD_METHOD, "method 0x510 on subchannel 1");
    CHECK_EQUAL(finish(&sibling), XID_BAD_METHOD);

    channel = new_channel(RM_ENGINE_GRAPHICS);
    PUSH(&channel, COPY, LAUNCH_DMA, 1 << 12);
    CHECK_FAILS(&channel, XID_BAD_METHOD, "the bits 0x1000");

    channel = new_channel(RM_ENGINE_GRAPHICS);
    push_words(&channel, 6, SUBCHANNEL_HOST, 0, NULL, 0);
    CHECK_FAILS(&channel, XID_BAD_PUSH_BUFFER, "no method header");

    channel = new_channel(RM_ENGINE_GRAPHICS);
    push_semaphore(&channel, client.arena + sizeof(uint32_t), 1, SEM_RELEASE | WIDE);
    CHECK_FAILS(&channel, XID_BAD_PUSH_BUFFER, "misaligned");

    channel = new_channel(RM_ENGINE_GRAPHICS);
    CHECK_EQUAL(
        map_for_gpu(&client, client.arena_memory, UNMAPPED_ADDRESS, MIB, RM_GPU_MAP_SNOOP | RM_GPU_MAP_READ_ONLY),
        RM_OK);
    push_copy(&channel, UNMAPPED_ADDRESS, ARENA_ADDRESS, 1, 0);
    CHECK_FAILS(&channel, XID_MMU_FAULT, "is read-only");
}

int main(void)
{
    capture_log();
    if (!CHECK(client_open(&client, 0)))
        return check_summary();
    test_ring();
    test_acquires();
    test_releases();
    test_inline_copy();
    test_copies(RM_ENGINE_GRAPHICS);
    test_copies(RM_ENGINE_COPY0 + 2);
    test_release_passes_copy();
    test_interrupts();
    test_bad_commands();
    CHECK_EQUAL(counts().refusals, 0);
    client_close(&client);
    return check_summary();
}
