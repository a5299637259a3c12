/* Processes that share a GPU. Each runs kernels of growing length, one at a time, and a small job after each. The
 * kernels keep their state in registers and shared memory, so a switch that loses some shows. It runs on any GPU.
 *
 * Usage: crowd PROCESSES MILLISECONDS    the last process's last kernel runs that long */
#include "tests/libcuda/robust/job.h"
#include "tests/support/check.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PROCESSES = 64, MOST_MILLISECONDS = 2000, NS_PER_MS = 1000000, BLOCKS = 4, BLOCK = 64 };
enum { KERNELS = 3, GROWTH_BITS = 3, THREADS = BLOCKS * BLOCK };

/* Each thread applies job_step to its number until the time is up, in a register and in shared memory. */
static const char spin_ptx[] = ".version 7.0\n"
                               ".target sm_75\n"
                               ".address_size 64\n"
                               ".visible .entry spin(.param .u64 results, .param .u64 nanoseconds)\n"
                               "{\n"
                               "    .shared .align 4 .u32 cells[1024];\n"
                               "    .reg .u32 %thread, %block, %size, %cell, %value, %stored, %steps;\n"
                               "    .reg .u64 %address, %now, %end;\n"
                               "    .reg .pred %more;\n"
                               "    mov.u32 %thread, %tid.x;\n"
                               "    mov.u32 %block, %ctaid.x;\n"
                               "    mov.u32 %size, %ntid.x;\n"
                               "    mov.u32 %cell, cells;\n"
                               "    mad.lo.u32 %cell, %thread, 4, %cell;\n"
                               "    mad.lo.u32 %thread, %block, %size, %thread;\n"
                               "    mov.u32 %value, %thread;\n"
                               "    st.volatile.shared.u32 [%cell], %value;\n"
                               "    mov.u32 %steps, 0;\n"
                               "    ld.param.u64 %end, [nanoseconds];\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    add.u64 %end, %end, %now;\n"
                               "again:\n"
                               "    mad.lo.u32 %value, %value, 5, 1;\n"
                               "    ld.volatile.shared.u32 %stored, [%cell];\n"
                               "    mad.lo.u32 %stored, %stored, 5, 1;\n"
                               "    st.volatile.shared.u32 [%cell], %stored;\n"
                               "    add.u32 %steps, %steps, 1;\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    setp.lt.u64 %more, %now, %end;\n"
                               "    @%more bra again;\n"
                               "    ld.param.u64 %address, [results];\n"
                               "    mad.wide.u32 %address, %thread, 12, %address;\n"
                               "    st.global.u32 [%address], %steps;\n"
                               "    st.global.u32 [%address+4], %value;\n"
                               "    st.global.u32 [%address+8], %stored;\n"
                               "    ret;\n"
                               "}\n";

struct result {
    unsigned steps, in_register, in_shared_memory;
};

/* A step is value * factor + term, and so is any run of them. */
static unsigned after_steps(unsigned value, unsigned steps)
{
    for (unsigned factor = job_step(1, 0), term = 1; steps; steps /= 2, term += term * factor, factor *= factor)
        if (steps % 2)
            value = value * factor + term;
    return value;
}

static CUresult take_part(uint64_t longest_ns)
{
    struct job job;
    CUmodule module;
    CUfunction spin;
    CUdeviceptr memory;
    struct result results[THREADS];
    TRY(job_open(&job));
    TRY(cuModuleLoadData(&module, spin_ptx));
    TRY(cuModuleGetFunction(&spin, module, "spin"));
    TRY(cuMemAlloc(&memory, sizeof results));
    for (unsigned left = KERNELS; left--;) {
        uint64_t nanoseconds = longest_ns >> left * GROWTH_BITS;
        TRY(cuMemsetD8(memory, 0, sizeof results));
        TRY(cuLaunchKernel(spin, BLOCKS, 1, 1, BLOCK, 1, 1, 0, NULL, (void *[]){&memory, &nanoseconds}, NULL));
        TRY(cuMemcpyDtoH(results, memory, sizeof results));
        for (unsigned thread = 0; thread < THREADS && !checks_failed; thread++) {
            CHECK(results[thread].steps > 0);
            CHECK_EQUAL(results[thread].in_register, after_steps(thread, results[thread].steps));
            CHECK_EQUAL(results[thread].in_shared_memory, results[thread].in_register);
        }
        TRY(job_compute(&job));
    }
    return job_close(&job);
}

int main(int count, char **arguments)
{
    uint64_t processes = count == 3 ? strtoul(arguments[1], NULL, 10) : 0;
    uint64_t milliseconds = count == 3 ? strtoul(arguments[2], NULL, 10) : 0;
    if (!processes || processes > MOST_PROCESSES || milliseconds > MOST_MILLISECONDS) {
        fprintf(stderr, "usage: crowd PROCESSES MILLISECONDS, up to %d and %d\n", MOST_PROCESSES, MOST_MILLISECONDS);
        return EXIT_FAILURE;
    }
    for (unsigned number = 1; number <= processes; number++) {
        pid_t child = fork();
        if (!child) {
            CHECK_EQUAL(take_part(milliseconds * NS_PER_MS * number / processes), CUDA_SUCCESS);
            return checks_failed ? EXIT_FAILURE : EXIT_SUCCESS;
        }
        CHECK(child > 0);
    }
    for (int status; wait(&status) > 0;)
        CHECK_EQUAL(status, 0);
    return check_summary();
}
