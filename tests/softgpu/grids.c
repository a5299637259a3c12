/* The compute scheduler: grids, their dependences, their limits and their faults. */
#include "sass/sass.h"
#include "tests/softgpu/client.h"

enum { SMALLEST_SHARED_CONFIGURATION = 3, LARGEST_SHARED_CONFIGURATION = 0x3a, TPCS = 66, SMS = 132 };
#define SHARED_WINDOW UINT64_C(0x7f0100000000)
#define LOCAL_WINDOW UINT64_C(0x7f0200000000)

/* The one kernel of these tests: each thread waits until `*gate` is not zero, and then adds one to `*counter`. */
struct parameters {
    uint64_t gate, counter, descriptor;
};

struct grid {
    struct qmd qmd;
    _Alignas(QMD_ALIGNMENT) struct parameters parameters;
    uint32_t gate, counter;
    _Alignas(sizeof(struct semaphore_report)) uint32_t released;
    uint64_t nanoseconds;
};

static struct client client;
static struct sass_word *program;

#define R(number)             \
    {                         \
        SASS_REGISTER, number \
    }
#define P(number)              \
    {                          \
        SASS_PREDICATE, number \
    }
#define PARAMETER(name)                                           \
    {                                                             \
        SASS_CONSTANT, .value = offsetof(struct parameters, name) \
    }
#define AT(number) [SASS_ADDRESS_BASE] = R(number), [SASS_ADDRESS_DESCRIPTOR] = {SASS_UNIFORM, 4}

static void assemble(void)
{
    struct sass_instruction code[] = {
        {SASS_LDC, .modifiers = {.type = SASS_U64}, .destinations = {R(2)}, .sources = {PARAMETER(gate)}},
        {SASS_LDC, .modifiers = {.type = SASS_U64}, .destinations = {R(4)}, .sources = {PARAMETER(counter)}},
        {SASS_ULDC, .modifiers = {.type = SASS_U64}, .destinations = {{SASS_UNIFORM, 4}},
         .sources = {PARAMETER(descriptor)}},
        {SASS_LDG, .modifiers = {.flags = SASS_E, .order = SASS_STRONG_SYS}, .destinations = {R(0)},
         .sources = {AT(2)}},
        {SASS_ISETP, .modifiers = {.compare = SASS_COMPARE_EQ}, .destinations = {P(0)},
         .sources = {R(0), R(SASS_ZERO_REGISTER)}},
        {SASS_BRA, .guard = P(0), .sources = {{SASS_TARGET, .value = -3 * SASS_INSTRUCTION_BYTES}}},
        {SASS_MOV, .destinations = {R(0)}, .sources = {{SASS_IMMEDIATE, .value = 1}}},
        {SASS_REDG, .modifiers = {.flags = SASS_E, .order = SASS_STRONG_GPU}, .sources = {AT(4), [SASS_DATA] = R(0)}},
        {SASS_EXIT},
    };
    program = take(&client, COUNT_OF(code) * sizeof *program);
    for (size_t i = 0; i < COUNT_OF(code); i++) {
        bool waited = sass_opcodes[code[i].opcode].properties & SASS_WAITED && code[i].destinations[0].kind;
        struct sass_error error = {""};
        code[i].control =
            (struct sass_control){SASS_MAX_STALL, false, waited ? 0 : SASS_NO_SCOREBOARD, SASS_NO_SCOREBOARD, 1};
        check_that(sass_encode(TARGET_DEFAULT, &code[i], &program[i], &error), error.text, __FILE__, __LINE__);
    }
}

static struct channel new_channel(rm_handle group)
{
    struct channel channel;
    CHECK(channel_open(&channel, &client, RM_ENGINE_GRAPHICS, group));
    if (group) /* it has its state already */
        return channel;
    PUSH(&channel, COMPUTE, SHARED_WINDOW_HIGH, HIGH_LOW(SHARED_WINDOW));
    PUSH(&channel, COMPUTE, LOCAL_WINDOW_HIGH, HIGH_LOW(LOCAL_WINDOW));
    return channel;
}

/* A grid of one thread that releases 1 when it ends */
static struct grid *new_grid(bool gate_is_open)
{
    struct grid *grid = take(&client, sizeof *grid);
    grid->gate = gate_is_open;
    grid->parameters = (struct parameters){gpu_address(&client, &grid->gate), gpu_address(&client, &grid->counter)};
    const struct {
        enum qmd_field field;
        uint64_t value;
    } fields[] = {
        {QMD_MAJOR_VERSION, 4},
        {QMD_SASS_VERSION, 0x90},
        {QMD_TYPE, QMD_PLAIN_GRID},
        {QMD_GRID_WIDTH, 1},
        {QMD_GRID_HEIGHT, 1},
        {QMD_GRID_DEPTH, 1},
        {QMD_CTA_THREAD_DIMENSION0, 1},
        {QMD_CTA_THREAD_DIMENSION1, 1},
        {QMD_CTA_THREAD_DIMENSION2, 1},
        {QMD_REGISTER_COUNT, 16},
        {QMD_SHARED_MEMORY_SIZE, KIB},
        {QMD_MIN_SM_CONFIG_SHARED_MEM_SIZE, SMALLEST_SHARED_CONFIGURATION},
        {QMD_TARGET_SM_CONFIG_SHARED_MEM_SIZE, SMALLEST_SHARED_CONFIGURATION},
        {QMD_MAX_SM_CONFIG_SHARED_MEM_SIZE, LARGEST_SHARED_CONFIGURATION},
        {QMD_PROGRAM_ADDRESS, gpu_address(&client, program)},
        {QMD_CONSTANT_BUFFER_VALID, true},
        {QMD_CONSTANT_BUFFER_SIZE_SHIFTED4, 2},
        {QMD_CONSTANT_BUFFER_ADDRESS_SHIFTED6, gpu_address(&client, &grid->parameters) >> 6},
        {QMD_RELEASE_ENABLE, true},
        {QMD_RELEASE_ADDRESS, gpu_address(&client, &grid->released)},
        {QMD_RELEASE_PAYLOAD, 1},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        qmd_set(&grid->qmd, fields[i].field, fields[i].value);
    return grid;
}

static void pcas(struct channel *channel, const struct grid *grid, enum pcas_action action)
{
    PUSH(channel, COMPUTE, SEND_PCAS_A, gpu_address(&client, grid) >> QMD_ADDRESS_SHIFT);
    PUSH(channel, COMPUTE, SEND_SIGNALING_PCAS2_B, action);
}

static void launch(struct channel *channel, const struct grid *grid)
{
    pcas(channel, grid, PCAS_INVALIDATE_PREFETCH_COPY_SCHEDULE);
}

static void add_dependent(struct grid *grid, unsigned index, const struct grid *dependent, enum dependent_action action)
{
    qmd_set(&grid->qmd, qmd_element(QMD_DEPENDENT_ENABLE, index), true);
    qmd_set(&grid->qmd, qmd_element(QMD_DEPENDENT_ACTION, index), action);
    qmd_set(&grid->qmd, qmd_element(QMD_DEPENDENT_POINTER, index),
            gpu_address(&client, dependent) >> QMD_ADDRESS_SHIFT);
}

static void push_report(struct channel *channel, uint32_t *word, uint32_t value)
{
    PUSH(channel, COMPUTE, SEMAPHORE_HIGH, HIGH_LOW(gpu_address(&client, word)), value,
         BITS_PUT(COMPUTE_SEMAPHORE_EXECUTE_ONE_WORD, 1));
}

/* A report semaphore and a later grid pass a running grid. A wait for idle does not, and stalls the whole group. */
static void test_order(void)
{
    struct channel channel = new_channel(0), sibling = new_channel(channel.group);
    struct grid *slow = new_grid(false), *quick = new_grid(true);
    uint32_t *reports = take(&client, 2 * sizeof *reports);
    launch(&channel, slow);
    launch(&channel, quick);
    push_report(&channel, &reports[0], 1);
    PUSH(&channel, COMPUTE, WAIT_FOR_IDLE, 0);
    push_report(&channel, &reports[0], 2);
    submit(&channel);
    CHECK(becomes(&reports[0], 1) && becomes(&quick->released, 1));
    launch(&sibling, new_grid(true));
    push_report(&sibling, &reports[1], 1);
    submit(&sibling);
    CHECK(stays(&reports[0], 1) && stays(&reports[1], 0) && stays(&slow->released, 0));
    store(&slow->gate, true);
    CHECK(becomes(&reports[0], 2) && becomes(&reports[1], 1));
    CHECK(slow->counter == 1 && slow->released == 1);
    CHECK(slow->nanoseconds > quick->nanoseconds);
    release(&client, channel.group);
}

/* Two grids count down a null QMD, which starts a third. With SELF_COPY it is armed again for a second round. */
static void test_dependences(void)
{
    struct channel channel = new_channel(0);
    struct grid *slow = new_grid(false), *quick = new_grid(true), *join = new_grid(true), *last = new_grid(true);
    qmd_set(&join->qmd, QMD_TYPE, QMD_NULL_GRID);
    qmd_set(&join->qmd, QMD_DEPENDENCE_COUNTER, 2);
    qmd_set(&join->qmd, QMD_SELF_COPY_ON_COMPLETION, true);
    add_dependent(slow, 0, join, DEPENDENT_DECREMENT_DEPENDENCE);
    add_dependent(quick, 1, join, DEPENDENT_DECREMENT_DEPENDENCE);
    add_dependent(join, 0, last, DEPENDENT_INVALIDATE_COPY_SCHEDULE);
    launch(&channel, join);
    for (unsigned round = 0; round < 2; round++) {
        store(&slow->gate, false);
        launch(&channel, slow);
        launch(&channel, quick);
        submit(&channel);
        CHECK(becomes(&quick->counter, round + 1) && stays(&last->counter, round));
        store(&slow->gate, true);
        CHECK_EQUAL(finish(&channel), 0);
        CHECK_EQUAL(last->counter, round + 1);
    }
    CHECK_EQUAL(join->counter, 0);

    struct grid *held = new_grid(true);
    qmd_set(&held->qmd, QMD_REQUIRE_SCHEDULING_PCAS, true);
    launch(&channel, held);
    pcas(&channel, held, PCAS_INCREMENT_DEPENDENCE);
    pcas(&channel, held, PCAS_SCHEDULE);
    CHECK(!finish(&channel) && !held->counter);
    pcas(&channel, held, PCAS_DECREMENT_DEPENDENCE);
    CHECK(!finish(&channel) && held->counter == 1);
    pcas(&channel, held, PCAS_DECREMENT_DEPENDENCE);
    CHECK_FAILS(&channel, XID_GRAPHICS_EXCEPTION, "no dependence to count down");
    release(&client, channel.group);
}

static void set_three(struct grid *grid, enum qmd_field x, enum qmd_field y, enum qmd_field z, unsigned width,
                      unsigned height)
{
    qmd_set(&grid->qmd, x, width);
    qmd_set(&grid->qmd, y, height);
    qmd_set(&grid->qmd, z, 1);
}

static struct grid *new_cooperative_grid(unsigned width, unsigned height)
{
    struct grid *grid = new_grid(true);
    qmd_set(&grid->qmd, QMD_TYPE, QMD_COOPERATIVE_GRID);
    set_three(grid, QMD_GPU_CGA_WIDTH, QMD_GPU_CGA_HEIGHT, QMD_GPU_CGA_DEPTH, width, height);
    return grid;
}

static void test_shapes(void)
{
    struct channel channel = new_channel(0);
    struct grid *inlined = new_grid(true), *clusters = new_grid(true), *cooperative = new_cooperative_grid(5, 3),
                *empty = new_grid(true);
    qmd_set(&inlined->qmd, QMD_CTA_THREAD_DIMENSION1, 33);
    PUSH(&channel, COMPUTE, INLINE_QMD_HIGH, BITS_PUT(COMPUTE_INLINE_QMD_HIGH_IS_384_BYTES, 1),
         gpu_address(&client, inlined) >> QMD_ADDRESS_SHIFT);
    push_words(&channel, HEADER_INCREMENT, SUBCHANNEL_COMPUTE, COMPUTE_LOAD_INLINE_QMD_DATA, &inlined->qmd, QMD_WORDS);
    inlined->qmd = (struct qmd){0};
    qmd_set(&clusters->qmd, QMD_TYPE, QMD_CLUSTER_GRID);
    qmd_set(&clusters->qmd, QMD_GRID_WIDTH, 3);
    set_three(clusters, QMD_GPC_CGA_WIDTH, QMD_GPC_CGA_HEIGHT, QMD_GPC_CGA_DEPTH, 2, 4);
    qmd_set(&empty->qmd, QMD_GRID_WIDTH, 0);
    launch(&channel, clusters);
    launch(&channel, cooperative);
    launch(&channel, empty);
    CHECK_EQUAL(finish(&channel), 0);
    CHECK_EQUAL(inlined->counter, 33);
    CHECK_EQUAL(clusters->counter, 24);
    CHECK_EQUAL(cooperative->counter, 15);
    CHECK(!empty->counter && empty->released);
    launch(&channel, new_cooperative_grid(SMS, 33));
    CHECK_FAILS(&channel, XID_GRAPHICS_EXCEPTION, "only 4224 blocks");
    release(&client, channel.group);
}

static void test_limits(void)
{
    static const struct {
        enum qmd_field field;
        uint32_t value;
        const char *reason;
    } cases[] = {
        {QMD_MAJOR_VERSION, 3, "no QMD of version 4"},
        {QMD_CTA_THREAD_DIMENSION0, 1025, "1025x1x1 threads"},
        {QMD_REGISTER_COUNT, 65, "32 warps with 65 registers"},
        {QMD_SHARED_MEMORY_SIZE, 9 * KIB, "9216 bytes of shared memory"},
        {QMD_TYPE, QMD_CLUSTER_GRID, "a cluster has 0 blocks"},
        {QMD_SHADER_LOCAL_MEMORY_HIGH_SIZE, 32, "need 0x20000 for each of 66 TPCs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct channel channel = new_channel(0);
        struct grid *grid = new_grid(true);
        qmd_set(&grid->qmd, QMD_CTA_THREAD_DIMENSION0, 1024);
        qmd_set(&grid->qmd, cases[i].field, cases[i].value);
        launch(&channel, grid);
        CHECK_FAILS(&channel, XID_GRAPHICS_EXCEPTION, cases[i].reason);
        CHECK_EQUAL(grid->released, 0);
        release(&client, channel.group);
    }
}

static void test_local_memory(void)
{
    enum { TPC_BYTES = 16 * 4096 };
    struct channel channel = new_channel(0);
    struct grid *grid = new_grid(true);
    rm_handle area;
    CHECK(!alloc_video(&client, TPC_BYTES * TPCS, &area) &&
          !map_for_gpu(&client, area, UNMAPPED_ADDRESS, TPC_BYTES * TPCS, 0));
    PUSH(&channel, COMPUTE, LOCAL_MEMORY_HIGH, HIGH_LOW(UNMAPPED_ADDRESS));
    PUSH(&channel, COMPUTE, LOCAL_BYTES_PER_TPC_HIGH, 0, TPC_BYTES, TPCS);
    qmd_set(&grid->qmd, QMD_SHADER_LOCAL_MEMORY_HIGH_SIZE, 16);
    launch(&channel, grid);
    CHECK(!finish(&channel) && grid->counter == 1);
    release(&client, area);
    launch(&channel, grid);
    CHECK_FAILS(&channel, XID_MMU_FAULT, "local memory at 0x300000000 is not mapped");
    release(&client, channel.group);
}

/* The fault also ends a grid that would never end by itself. */
static void test_fault(uint64_t counter, enum xid xid, enum rm_warp_error warp_error)
{
    struct channel channel = new_channel(0);
    struct grid *endless = new_grid(false), *stray = new_grid(true);
    rm_handle debugger;
    CHECK_EQUAL(alloc(&client, client.device, RM_CLASS_DEBUGGER,
                      &(struct rm_debugger_parameters){0, client.root, channel.compute}, &debugger),
                RM_OK);
    stray->parameters.counter = counter;
    launch(&channel, endless);
    launch(&channel, stray);
    CHECK_FAILS(&channel, xid, "REDG");
    CHECK(!stray->released && !endless->released);

    static struct rm_sm_errors errors;
    errors = (struct rm_sm_errors){channel.handle, RM_SMS_PER_READ};
    CHECK_EQUAL(control(&client, debugger, RM_READ_SM_ERRORS, &errors), RM_OK);
    CHECK_EQUAL(BITS_GET(RM_WARP_ERROR, errors.sms[0].warp_error), warp_error);
    CHECK_EQUAL(errors.sms[0].pc, gpu_address(&client, &program[7]));
    CHECK_EQUAL(errors.has_mmu_fault, xid == XID_MMU_FAULT);
    release(&client, debugger);
    release(&client, channel.group);
}

static void test_free_while_running(void)
{
    struct channel channel = new_channel(0);
    struct grid *endless = new_grid(false), *cycle = new_grid(true);
    qmd_set(&cycle->qmd, QMD_TYPE, QMD_NULL_GRID);
    add_dependent(cycle, 0, cycle, DEPENDENT_SCHEDULE);
    launch(&channel, endless);
    launch(&channel, cycle);
    submit(&channel);
    CHECK(becomes(&cycle->released, 1));
    CHECK_EQUAL(release(&client, channel.group), RM_OK);
    store(&endless->gate, true);
    CHECK(stays(&endless->counter, 0));
}

int main(void)
{
    capture_log();
    if (!CHECK(client_open(&client, 0)))
        return check_summary();
    assemble();
    test_order();
    test_dependences();
    test_shapes();
    test_limits();
    test_local_memory();
    test_fault(UNMAPPED_ADDRESS, XID_MMU_FAULT, RM_WARP_MMU_FAULT);
    test_fault(ARENA_ADDRESS + 1, XID_GRAPHICS_EXCEPTION, RM_WARP_MISALIGNED_ADDRESS);
    test_free_while_running();
    CHECK_EQUAL(counts().refusals, 0);
    client_close(&client);
    return check_summary();
}
