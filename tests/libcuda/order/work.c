/* The kernels, host functions, fills and copies of a program. */
#include "tests/libcuda/order/run.h"

#include <unistd.h>

enum { NS_PER_US = 1000, FIRST_MAJOR_WITH_EARLY_STARTS = 9 };

/* The per-thread form of cuMemcpy, which cuda.h declares only for programs that use no other */
CUresult cuMemcpy_ptds(CUdeviceptr destination, CUdeviceptr source, size_t bytes);

_Static_assert(sizeof(struct sightings) == 68 && MAX_RUNS == 16, "the kernels have these numbers");

/* `touch` is touch_on_host with a thread for each probe. `decide` sets a condition to ++*count % period. */
#define KERNELS(target, let_start, await_end)                                                                          \
    ".version 8.0\n.target " target "\n.address_size 64\n"                                                             \
    ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);\n"                                  \
    ".visible .entry touch(.param .u64 buffer, .param .u64 stride, .param .u64 log, .param .u64 written,\n"            \
    "                      .param .u64 delay) {\n"                                                                     \
    "  .reg .pred %p; .reg .u32 %run, %word; .reg .u64 %probe, %a, %b, %place, %log;\n" let_start                      \
    "  ld.param.u64 %a, [delay]; mov.u64 %b, %globaltimer; add.u64 %a, %a, %b;\n"                                      \
    "spin:\n"                                                                                                          \
    "  mov.u64 %b, %globaltimer; setp.lt.u64 %p, %b, %a; @%p bra spin;\n" await_end                                    \
    "  mov.u32 %word, %tid.x; cvt.u64.u32 %probe, %word;\n"                                                            \
    "  ld.param.u64 %a, [buffer]; ld.param.u64 %b, [stride]; mad.lo.u64 %place, %probe, %b, %a;\n"                     \
    "  ld.param.u64 %a, [log]; mad.lo.u64 %log, %probe, 68, %a;\n"                                                     \
    "  ld.global.u32 %run, [%log]; add.u32 %word, %run, 1; st.global.u32 [%log], %word;\n"                             \
    "  and.b32 %word, %run, 15; mad.wide.u32 %a, %word, 4, %log;\n"                                                    \
    "  ld.global.u32 %word, [%place]; st.global.u32 [%a+4], %word;\n"                                                  \
    "  ld.param.u32 %word, [written]; setp.ne.u32 %p, %word, 0;\n"                                                     \
    "  add.u32 %word, %word, %run; @%p st.global.u32 [%place], %word;\n"                                               \
    "  ret;\n}\n"                                                                                                      \
    ".visible .entry decide(.param .u64 condition, .param .u64 count, .param .u64 period) {\n"                         \
    "  .reg .u32 %count, %period; .reg .u64 %a;\n"                                                                     \
    "  ld.param.u64 %a, [count]; ld.global.u32 %count, [%a]; add.u32 %count, %count, 1; st.global.u32 [%a], %count;\n" \
    "  ld.param.u32 %period, [period]; rem.u32 %count, %count, %period; ld.param.u64 %a, [condition];\n"               \
    "  { .param .b64 a; .param .b32 b; st.param.b64 [a], %a; st.param.b32 [b], %count;\n"                              \
    "    call.uni cudaGraphSetConditional, (a, b); }\n"                                                                \
    "  ret;\n}\n"

static const char kernels[] = KERNELS("sm_75", "", "");
static const char early_kernels[] = KERNELS("sm_90", "griddepcontrol.launch_dependents;\n", "griddepcontrol.wait;\n");

void load_kernels(int context)
{
    CUmodule module;
    int major;
    REQUIRE(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_of(context)));
    runner.has_early_starts = major >= FIRST_MAJOR_WITH_EARLY_STARTS;
    REQUIRE(cuModuleLoadData(&module, runner.has_early_starts ? early_kernels : kernels));
    REQUIRE(cuModuleGetFunction(&runner.touch[context], module, "touch"));
    REQUIRE(cuModuleGetFunction(&runner.decide[context], module, "decide"));
}

static const struct buffer *buffer_of(int index)
{
    return &runner.program->buffers[index];
}

static CUdeviceptr device_address(int buffer)
{
    CUdeviceptr address = runner.addresses[buffer];
    if (buffer_of(buffer)->memory == REGISTERED)
        REQUIRE(cuMemHostGetDevicePointer(&address, host_words(buffer), 0));
    return address;
}

static uint32_t first_word(const struct step *step)
{
    return runner.salt | written_value(step->id, 0);
}

/* ---- Kernels and host functions ---- */

struct host_touch {
    const struct step *step;
    uint32_t *words;
};

void *bind_host_touch(const struct step *step)
{
    static struct host_touch touches[MAX_STEPS];
    touches[step->id] = (struct host_touch){step, host_words(step->buffer)};
    return &touches[step->id];
}

void touch_on_host(void *argument)
{
    const struct host_touch *touch = argument;
    const struct step *step = touch->step;
    const struct buffer *buffer = buffer_of(step->buffer);
    if (step->delay_us)
        usleep(step->delay_us);
    for (unsigned probe = 0; probe < probe_count(buffer); probe++) {
        struct sightings *log = &runner.board->log[step->id][probe];
        uint32_t *word = touch->words + probe * probe_stride(buffer), run = log->runs++;
        log->values[run % MAX_RUNS] = *word;
        if (step->writes)
            *word = first_word(step) + run;
    }
}

static void describe_kernel(struct launch *launch, CUfunction function, unsigned threads)
{
    for (size_t i = 0; i < COUNT_OF(launch->pointers); i++)
        launch->pointers[i] = &launch->arguments[i];
    launch->node = (CUDA_KERNEL_NODE_PARAMS_v3){function, 1, 1, 1, threads, 1, 1, 0, launch->pointers};
}

void describe_touch(struct launch *launch, const struct step *step)
{
    const struct buffer *buffer = buffer_of(step->buffer);
    *launch = (struct launch){.arguments = {device_address(step->buffer), probe_stride(buffer) * sizeof(uint32_t),
                                            address_of(runner.board->log[step->id]),
                                            step->writes ? first_word(step) : 0, step->delay_us * NS_PER_US}};
    describe_kernel(launch, runner.touch[context_of(runner.program, step)], probe_count(buffer));
}

void describe_decision(struct launch *launch, const struct step *step, CUgraphConditionalHandle handle)
{
    *launch = (struct launch){.arguments = {handle, address_of(runner.board->log[step->id]), step->times}};
    describe_kernel(launch, runner.decide[context_of(runner.program, step)], 1);
}

void issue_kernel(const struct step *step, CUstream stream)
{
    struct launch launch;
    describe_touch(&launch, step);
    CUlaunchAttribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = true;
    const CUlaunchConfig config = {1, 1, 1, launch.node.blockDimX, 1, 1, 0, stream, &early, starts_early(step)};
    REQUIRE(cuLaunchKernelEx(&config, launch.node.func, launch.pointers, NULL));
}

/* ---- Fills and copies ---- */

struct shape {
    size_t pitch, words, rows;
};

static struct shape shape_of(const struct step *step, int index)
{
    const struct buffer *buffer = buffer_of(index);
    if (step->form != PITCHED)
        return (struct shape){bytes_of(index), buffer->words, 1};
    return (struct shape){row_words(buffer) * sizeof(uint32_t), row_words(buffer) - 1, MAX_PROBES};
}

CUDA_MEMSET_NODE_PARAMS_v2 describe_fill(const struct step *step)
{
    struct shape shape = shape_of(step, step->buffer);
    return (CUDA_MEMSET_NODE_PARAMS_v2){device_address(step->buffer),
                                        shape.pitch,
                                        first_word(step),
                                        sizeof(uint32_t),
                                        shape.words,
                                        shape.rows,
                                        runner.contexts[context_of(runner.program, step)]};
}

void issue_fill(const struct step *step, CUstream stream)
{
    CUDA_MEMSET_NODE_PARAMS_v2 fill = describe_fill(step);
    if (step->form == WORD)
        REQUIRE(cuStreamWriteValue32(stream, fill.dst, fill.value, 0));
    else if (step->form == PITCHED && step->blocking)
        REQUIRE(cuMemsetD2D32(fill.dst, fill.pitch, fill.value, fill.width, fill.height));
    else if (step->form == PITCHED)
        REQUIRE(cuMemsetD2D32Async(fill.dst, fill.pitch, fill.value, fill.width, fill.height, stream));
    else if (step->blocking)
        REQUIRE(cuMemsetD32(fill.dst, fill.value, fill.width));
    else
        REQUIRE(cuMemsetD32Async(fill.dst, fill.value, fill.width, stream));
}

/* CUDA_MEMCPY2D and CUDA_MEMCPY3D name these fields alike. */
#define COPY_FIELDS(transfer, shape)                                                                                  \
    .srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = runner.addresses[(transfer)->from],                          \
    .srcPitch = (shape).pitch, .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = runner.addresses[(transfer)->to], \
    .dstPitch = (shape).pitch, .WidthInBytes = (shape).words * sizeof(uint32_t), .Height = (shape).rows

CUDA_MEMCPY3D describe_copy(const struct step *step)
{
    struct shape shape = shape_of(step, step->transfers->to);
    return (CUDA_MEMCPY3D){COPY_FIELDS(step->transfers, shape), .Depth = 1};
}

static void copy_directed(const struct step *step, CUstream stream)
{
    int to = step->transfers->to, from = step->transfers->from;
    CUdeviceptr destination = runner.addresses[to], source = runner.addresses[from];
    size_t bytes = bytes_of(to);
    if (is_on_host(buffer_of(from)))
        REQUIRE(step->blocking ? cuMemcpyHtoD(destination, host_words(from), bytes)
                               : cuMemcpyHtoDAsync(destination, host_words(from), bytes, stream));
    else if (is_on_host(buffer_of(to)))
        REQUIRE(step->blocking ? cuMemcpyDtoH(host_words(to), source, bytes)
                               : cuMemcpyDtoHAsync(host_words(to), source, bytes, stream));
    else
        REQUIRE(step->blocking ? cuMemcpyDtoD(destination, source, bytes)
                               : cuMemcpyDtoDAsync(destination, source, bytes, stream));
}

void issue_copy(const struct step *step, CUstream stream)
{
    const struct transfer *transfer = step->transfers;
    CUdeviceptr to = runner.addresses[transfer->to], from = runner.addresses[transfer->from];
    CUcontext to_context = runner.contexts[buffer_of(transfer->to)->context];
    CUcontext from_context = runner.contexts[buffer_of(transfer->from)->context];
    size_t bytes = bytes_of(transfer->to);
    struct shape shape = shape_of(step, transfer->to);
    CUDA_MEMCPY2D rows = {COPY_FIELDS(transfer, shape)};
    if (step->form == DIRECTED)
        copy_directed(step, stream);
    else if (step->form == PITCHED)
        REQUIRE(step->blocking ? cuMemcpy2DUnaligned(&rows) : cuMemcpy2DAsync(&rows, stream));
    else if (step->form == PEER)
        REQUIRE(step->blocking ? cuMemcpyPeer(to, to_context, from, from_context, bytes)
                               : cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, stream));
    else if (step->blocking)
        REQUIRE(stream == CU_STREAM_PER_THREAD ? cuMemcpy_ptds(to, from, bytes) : cuMemcpy(to, from, bytes));
    else
        REQUIRE(cuMemcpyAsync(to, from, bytes, stream));
}

void issue_batch(const struct step *step, CUstream stream)
{
    static const CUmemcpySrcAccessOrder orders[] = {
        [IN_STREAM] = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
        [DURING_CALL] = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL,
        [ANY_TIME] = CU_MEMCPY_SRC_ACCESS_ORDER_ANY,
    };
    CUdeviceptr to[MAX_TRANSFERS], from[MAX_TRANSFERS];
    size_t sizes[MAX_TRANSFERS], indices[MAX_TRANSFERS];
    CUmemcpyAttributes attributes[MAX_TRANSFERS];
    for (unsigned i = 0; i < step->transfer_count; i++) {
        const struct transfer *transfer = &step->transfers[i];
        to[i] = runner.addresses[transfer->to];
        from[i] = runner.addresses[transfer->from];
        sizes[i] = bytes_of(transfer->to);
        indices[i] = i;
        attributes[i] = (CUmemcpyAttributes){.srcAccessOrder = orders[transfer->order]};
    }
    REQUIRE(
        cuMemcpyBatchAsync(to, from, sizes, step->transfer_count, attributes, indices, step->transfer_count, stream));
}
