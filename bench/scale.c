/* scale [CASE [COUNT]]: how the time of each phase grows from COUNT objects to ten times as many, on whichever driver
 * is loaded. The time is the CPU time of the calling thread, and the least of a few runs. */
#include "bench/scale.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    FACTOR = 10,
    TARGET_GROWTH = 15,
    RUNS = 3,
    MAX_PHASES = 16,
    PATIENCE_SECONDS = 60,
    COUNTER_BYTES = 256,
    DECIMAL = 10,
    MILLISECONDS = 1000,
    NANOSECONDS_IN_ONE = 1000000,
};

const char counting_ptx[] = ".version 8.0\n.target sm_80\n.address_size 64\n.global .u32 variable;\n"
                            ".visible .entry count(.param .u64 word) {\n"
                            "  .reg .u64 %word; ld.param.u64 %word, [word]; red.global.add.u32 [%word], 1; ret;\n}\n";
CUfunction counting_kernel;
CUdeviceptr counter;
CUstream stream;

/* A child fills this in for its parent. The names are constants, so they lie at the same address in both. */
static struct timings {
    const char *names[MAX_PHASES];
    double milliseconds[MAX_PHASES];
} * timings;

void end_phase(const char *name)
{
    static size_t phase;
    static double start;
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    double now = (double)time.tv_sec * MILLISECONDS + (double)time.tv_nsec / NANOSECONDS_IN_ONE;
    if (name) {
        NEED(phase == MAX_PHASES);
        if (!timings->names[phase] || now - start < timings->milliseconds[phase])
            timings->milliseconds[phase] = now - start;
        timings->names[phase++] = name;
    }
    start = now;
}

void launch(CUfunction function, CUstream where)
{
    NEED(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, where, (void *[]){&counter}, NULL));
}

void expect_count(size_t launches)
{
    unsigned counted;
    NEED(cuCtxSynchronize());
    NEED(cuMemcpyDtoH(&counted, counter, sizeof counted));
    NEED(counted != launches);
    end_phase(NULL);
}

void *new_items(size_t count, size_t item_bytes)
{
    void *items = mmap(NULL, (count + 1) * item_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    NEED(items == MAP_FAILED);
    return items;
}

size_t *shuffled(size_t count)
{
    size_t *order = ITEMS(size_t, count);
    unsigned seed = 0;
    FOR_EACH_BELOW (i, count) {
        size_t other = rand_r(&seed) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

static void start_driver(void)
{
    CUcontext context;
    CUmodule module;
    NEED(cuInit(0));
    NEED(cuDevicePrimaryCtxRetain(&context, 0));
    NEED(cuCtxSetCurrent(context));
    NEED(cuModuleLoadData(&module, counting_ptx));
    NEED(cuModuleGetFunction(&counting_kernel, module, "count"));
    NEED(cuMemAlloc(&counter, COUNTER_BYTES));
    NEED(cuMemsetD32(counter, 0, 1));
    NEED(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    expect_count(0);
}

static bool run_in_child(const struct scale_case *which, size_t count, struct timings *into)
{
    int status = 1;
    fflush(stdout);
    pid_t child = fork();
    if (!child) {
        alarm(PATIENCE_SECONDS);
        timings = into;
        start_driver();
        which->run(count);
        _exit(0);
    }
    if (child > 0)
        waitpid(child, &status, 0);
    if (status)
        printf("%-18s %-24s %7zu failed, or took over %d s\n", which->name, "", count, PATIENCE_SECONDS);
    return !status;
}

/* Gives whether every phase met the target. */
static bool measure(const struct scale_case *which, size_t count)
{
    struct timings *both = mmap(NULL, 2 * sizeof *both, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    NEED(both == MAP_FAILED);
    bool ran = true, met = true;
    FOR_EACH_BELOW (run, RUNS)
        ran = ran && run_in_child(which, count, &both[0]) && run_in_child(which, count * FACTOR, &both[1]);
    for (size_t phase = 0; ran && phase < MAX_PHASES && both->names[phase]; phase++) {
        double few = both[0].milliseconds[phase], many = both[1].milliseconds[phase];
        printf("%-18s %-24s %7zu %10.2f %10.2f %7.1f%s\n", which->name, both->names[phase], count, few, many,
               many / few, many > few * TARGET_GROWTH ? "  missed" : "");
        met &= many <= few * TARGET_GROWTH;
    }
    munmap(both, 2 * sizeof *both);
    return ran && met;
}

int main(int argument_count, char **arguments)
{
    const struct scale_case *const lists[] = {object_cases, graph_cases};
    size_t count = argument_count > 2 ? strtoul(arguments[2], NULL, DECIMAL) : 0, measured = 0, missed = 0;
    printf("%-18s %-24s %7s %10s %10s %7s (target %d)\n", "case", "phase", "N", "ms for N", "for 10 N", "growth",
           TARGET_GROWTH);
    FOR_EACH_BELOW (list, COUNT_OF(lists)) {
        for (const struct scale_case *which = lists[list]; which->name; which++) {
            if (argument_count > 1 && strcmp(which->name, arguments[1]) != 0)
                continue;
            measured++;
            missed += !measure(which, count ?: which->usual_count);
        }
    }
    if (!measured)
        fprintf(stderr, "there is no case %s\n", arguments[1]);
    return !measured || missed;
}
