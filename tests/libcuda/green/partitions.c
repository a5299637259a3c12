/* Kernels of green contexts keep to their SMs, whatever the split. It runs on a real GPU as on the software one. The
 * API suite has NVIDIA's answers for the calls of CUDA 13.0. */
#include "tests/support/driver.h"
#include "tests/support/random.h"

enum { MAX_SMS = 256, BLOCKS = 4 * MAX_SMS, PAIR = 2, THREADS = 1024, RANDOM_SPLITS = 12, MAX_GROUPS = 4 };
enum { LOOSE = CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING };

static const char where_ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                                ".visible .entry where(.param .u64 marks) {\n"
                                "  .reg .b32 sm; .reg .b64 at;\n"
                                "  ld.param.u64 at, [marks]; mov.u32 sm, %smid; mad.wide.u32 at, sm, 4, at;\n"
                                "  st.global.u32 [at], 1; nanosleep.u32 5000;\n"
                                "}\n";

static CUfunction where;
static uint32_t *marks;
static void *parameters[] = {&marks};
static CUdevResource whole;
static bool has_clusters;

static void load(void)
{
    CUmodule module;
    use_primary_context();
    REQUIRE(cuModuleLoadData(&module, where_ptx));
    REQUIRE(cuModuleGetFunction(&where, module, "where"));
    REQUIRE(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    has_clusters = whole.sm.smCoscheduledAlignment > PAIR;
    marks = pinned_words(MAX_SMS);
}

static CUgreenCtx new_green(CUdevResource *resource, CUstream *stream)
{
    CUdevResourceDesc description;
    CUgreenCtx green;
    REQUIRE(cuDevResourceGenerateDesc(&description, resource, 1));
    REQUIRE(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_NONE));
    REQUIRE(cuGreenCtxStreamCreate(stream, green, CU_STREAM_NON_BLOCKING, 0));
    return green;
}

static CUresult launch(CUstream stream, unsigned cluster)
{
    CUlaunchAttribute attribute = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {cluster, 1, 1}};
    CUlaunchConfig config = {BLOCKS / cluster * cluster, 1, 1, 1, 1, 1, 0, stream, &attribute, cluster > 1};
    return cuLaunchKernelEx(&config, where, parameters, NULL);
}

/* Counts the marks, adds them to `uses` and takes them away. */
static unsigned take_marks(CUstream stream, unsigned uses[MAX_SMS])
{
    unsigned count = 0;
    REQUIRE(cuStreamSynchronize(stream));
    for (unsigned sm = 0; sm < MAX_SMS; sm++) {
        count += marks[sm];
        uses[sm] += marks[sm];
        marks[sm] = 0;
    }
    return count;
}

static void launch_as_graph(CUstream green_stream, CUstream other)
{
    CUgraph graph;
    CUgraphExec executable;
    REQUIRE(cuStreamBeginCapture(green_stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE(launch(green_stream, 1));
    REQUIRE(launch(green_stream, 1));
    REQUIRE(cuStreamEndCapture(green_stream, &graph));
    REQUIRE(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuGraphLaunch(executable, other));
    REQUIRE(cuGraphExecDestroy(executable));
    REQUIRE(cuGraphDestroy(graph));
}

/* Each part runs on all its SMs, and together they run on each of the GPU's once. The last may be none. */
static void check_disjoint(CUdevResource *parts, unsigned count, bool in_graphs)
{
    unsigned uses[MAX_SMS] = {0};
    for (CUdevResource *part = parts; part < parts + count && part->type; part++) {
        CUstream stream;
        CUgreenCtx green = new_green(part, &stream);
        if (in_graphs)
            launch_as_graph(stream, NULL);
        else
            REQUIRE(launch(stream, 1));
        CHECK_EQUAL(take_marks(in_graphs ? NULL : stream, uses), part->sm.smCount);
        CUlaunchAttribute cluster = {
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {MIN(part->sm.smCoscheduledAlignment, whole.sm.smCoscheduledAlignment), 1, 1}};
        int clusters = 0;
        if (has_clusters)
            REQUIRE(cuOccupancyMaxActiveClusters(
                &clusters, where,
                &(CUlaunchConfig){cluster.value.clusterDim.x, 1, 1, 1, 1, 1, 0, stream, &cluster, 1}));
        CHECK(clusters || !has_clusters);
        REQUIRE(cuStreamDestroy(stream));
        REQUIRE(cuGreenCtxDestroy(green));
    }
    for (unsigned sm = 0; sm < MAX_SMS; sm++)
        CHECK_EQUAL(uses[sm], sm < whole.sm.smCount);
}

static void test_even_split(unsigned flags, unsigned least, bool in_graphs)
{
    CUdevResource parts[MAX_SMS], rest;
    unsigned count = MAX_SMS - 1;
    REQUIRE(cuDevSmResourceSplitByCount(parts, &count, &whole, &rest, flags, least));
    parts[count] = rest;
    check_disjoint(parts, count + 1, in_graphs);
}

static void test_uneven_splits(void)
{
    for (unsigned round = 0; round < RANDOM_SPLITS; round++) {
        CU_DEV_SM_RESOURCE_GROUP_PARAMS groups[MAX_GROUPS] = {0};
        CUdevResource parts[MAX_GROUPS + 1];
        unsigned count = 1 + random_below(MAX_GROUPS), sizes[MAX_GROUPS];
        for (unsigned i = 0; i < count; i++) {
            unsigned together = groups[i].coscheduledSmCount = PAIR * random_below(has_clusters ? MAX_GROUPS + 1 : 2);
            groups[i].flags = random_below(2) ? CU_DEV_SM_RESOURCE_GROUP_BACKFILL : 0;
            sizes[i] = groups[i].smCount = (together ?: PAIR) * (1 + random_below(2)) + (groups[i].flags ? PAIR : 0);
        }
        REQUIRE(cuDevSmResourceSplit(parts, count, &whole, &parts[count], 0, groups));
        for (unsigned i = 0; i < count; i++) {
            CHECK_EQUAL(parts[i].sm.smCount, sizes[i]);
            CHECK(parts[i].sm.smCoscheduledAlignment >= groups[i].coscheduledSmCount);
        }
        check_disjoint(parts, count + 1, round % 2);
    }
}

static CUresult split_one(CU_DEV_SM_RESOURCE_GROUP_PARAMS group)
{
    CUdevResource part;
    return cuDevSmResourceSplit(&part, 1, &whole, NULL, 0, &group);
}

static void test_discovery_and_refusals(void)
{
    CU_DEV_SM_RESOURCE_GROUP_PARAMS groups[] = {{PAIR, PAIR}, {0}, {0}};
    CUdevResource parts[COUNT_OF(groups)], rest;
    CHECK_EQUAL(cuDevSmResourceSplit(parts, COUNT_OF(groups), &whole, &rest, 0, groups),
                CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
    REQUIRE(cuDevSmResourceSplit(NULL, COUNT_OF(groups), &whole, &rest, 0, groups));
    CHECK_EQUAL(groups[1].smCount, whole.sm.smCount - PAIR);
    CHECK_EQUAL(groups[2].smCount, 0);
    CHECK_EQUAL(rest.type, CU_DEV_RESOURCE_TYPE_INVALID);
    typedef CU_DEV_SM_RESOURCE_GROUP_PARAMS group;
    CHECK_EQUAL(split_one((group){3}), CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
    CHECK_EQUAL(split_one((group){whole.sm.smCount + PAIR}), CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
    CHECK_EQUAL(split_one((group){6, 4}), CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
    CHECK_EQUAL(split_one((group){32, 32}), CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION); /* no GPC is so large */
    CHECK_EQUAL(split_one((group){PAIR, .flags = 8}), CUDA_ERROR_INVALID_VALUE);
    CHECK_EQUAL(split_one((group){PAIR, .flags = CU_DEV_SM_RESOURCE_GROUP_LOCALITY_DOMAIN_ID}), CUDA_SUCCESS);
    CHECK_EQUAL(split_one((group){PAIR, .flags = CU_DEV_SM_RESOURCE_GROUP_LOCALITY_DOMAIN_ID, 1}),
                CUDA_ERROR_INVALID_VALUE);

    CUdevResourceDesc description;
    CUdevResource forged = {CU_DEV_RESOURCE_TYPE_SM, .sm = {PAIR}};
    CHECK_EQUAL(cuDevResourceGenerateDesc(&description, &forged, 1), CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION);
}

/* What could never start is refused, and so cannot hang. */
static void test_what_does_not_fit(void)
{
    CUdevResource part;
    CUstream stream;
    int per_sm;
    unsigned uses[MAX_SMS] = {0};
    REQUIRE(cuDevSmResourceSplitByCount(&part, &(unsigned){1}, &whole, NULL, LOOSE, PAIR));
    CUgreenCtx green = new_green(&part, &stream);
    REQUIRE(cuOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, where, THREADS, 0));
    CHECK_EQUAL(cuLaunchCooperativeKernel(where, PAIR * per_sm + 1, 1, 1, THREADS, 1, 1, 0, stream, parameters),
                CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    CHECK_EQUAL(launch(stream, 2 * PAIR), CUDA_ERROR_INVALID_CLUSTER_SIZE);
    REQUIRE(cuLaunchCooperativeKernel(where, PAIR * per_sm, 1, 1, THREADS, 1, 1, 0, stream, parameters));
    REQUIRE(launch(stream, has_clusters ? PAIR : 1));
    CHECK_EQUAL(take_marks(stream, uses), PAIR);

    REQUIRE(launch(stream, 1));
    REQUIRE(cuGreenCtxDestroy(green));
    CHECK_EQUAL(launch(stream, 1), CUDA_ERROR_STREAM_DETACHED);
    CHECK_EQUAL(cuStreamDestroy(stream), CUDA_SUCCESS);
    CHECK_EQUAL(cuGreenCtxDestroy(green), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(cuCtxSynchronize());
    CHECK_EQUAL(take_marks(NULL, uses), PAIR); /* its work has run on */
}

static void test_queues_and_reset(void)
{
    CUdevResource queues, found;
    CUstream stream;
    REQUIRE(cuDeviceGetDevResource(0, &queues, CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG));
    queues.wqConfig = (CUdevWorkqueueConfigResource){0, PAIR, CU_WORKQUEUE_SCOPE_GREEN_CTX_BALANCED};
    CUgreenCtx green = new_green(&queues, &stream);
    REQUIRE(cuGreenCtxGetDevResource(green, &found, CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG));
    CHECK_EQUAL(found.wqConfig.wqConcurrencyLimit, PAIR);
    REQUIRE(cuStreamGetDevResource(stream, &found, CU_DEV_RESOURCE_TYPE_SM));
    CHECK_EQUAL(found.sm.smCount, whole.sm.smCount);

    REQUIRE(cuDevicePrimaryCtxReset(0));
    load();
    CHECK_EQUAL(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    CHECK_EQUAL(cuGreenCtxDestroy(green), CUDA_SUCCESS);
    test_even_split(0, whole.sm.smCount / 2, false);
}

int main(void)
{
    load();
    test_even_split(0, 1, false);
    test_even_split(LOOSE, 1, false);
    test_even_split(CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE, 16, true);
    test_uneven_splits();
    test_discovery_and_refusals();
    test_what_does_not_fit();
    test_queues_and_reset();
    return check_summary();
}
