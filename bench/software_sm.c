/* The speed of the software GPU's interpreter, in thread-instructions for each second of CPU time on one core. */
#include "image/cubin.h"
#include "tests/softgpu/sm/rig.h"
#include "util/file.h"

#include <sched.h>
#include <string.h>

enum { RUNS = 9, ELEMENTS = 1 << 20, SIDE = 256, TILE = 16, THREADS = TILE * TILE };

struct parameters {
    float *x, *y, *z;
    int n;
};

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double time_once(struct sm_launch launch)
{
    struct run run;
    double start = cpu_seconds();
    rig_start(&run, launch);
    rig_require(!rig_wait(&run), run.fault.message);
    return cpu_seconds() - start;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_seconds(struct sm_launch launch)
{
    double seconds[RUNS];
    for (unsigned i = 0; i < RUNS; i++)
        seconds[i] = time_once(launch);
    qsort(seconds, RUNS, sizeof *seconds, by_value);
    return seconds[RUNS / 2];
}

static void measure(const struct cubin *cubin, const char *name, struct sm_launch launch, struct parameters parameters)
{
    const struct cubin_symbol *symbol = cubin_find(cubin, name, CUBIN_KERNEL);
    rig_require(symbol, name);
    const struct cubin_kernel *kernel = &cubin->kernels[symbol->kernel];
    const struct cubin_section *code = &cubin->sections[kernel->code];
    launch.program_address = (uintptr_t)memcpy(rig_allocate(code->size), code->data, code->size);
    launch.registers = kernel->registers;
    launch.barriers = kernel->barriers;
    launch.shared_bytes = kernel->shared_bytes + cubin_reserved_shared_bytes(cubin->target.architecture);
    uint8_t *bank = memcpy(rig_allocate(RIG_PAGE), launch.block, sizeof launch.block);
    memcpy(bank + kernel->parameter_base, &parameters, sizeof parameters);
    launch.constant_banks[0].address = (uintptr_t)bank;
    launch.constant_banks[0].bytes = RIG_PAGE;

    struct sm_counts counts = {0};
    struct sm_launch counted = launch, checked = launch;
    counted.counts = &counts;
    checked.check_hazards = true;
    time_once(counted);
    double millions = (double)counts.thread_instructions / 1e6;
    printf("%-8s %20.1f %20.0f %20.0f\n", name, millions, millions / median_seconds(launch),
           millions / median_seconds(checked));
}

int main(int argc, char **argv)
{
    rig_require(argc == 2, "usage: software_sm software_sm.cubin");
    size_t size;
    char *image;
    struct cubin cubin;
    struct image_error error;
    rig_require(!file_read(argv[1], MIB, &image, &size) && cubin_read(image, size, &cubin, &error),
                "reading the cubin");
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    rig_require(!sched_setaffinity(0, sizeof cores, &cores), "keeping to one core");

    rig_open();
    float *x = rig_allocate(3 * sizeof(float) * ELEMENTS), *y = x + ELEMENTS, *z = y + ELEMENTS;
    for (int i = 0; i < 2 * ELEMENTS; i++)
        x[i] = (float)(i % 13);

    printf("%-8s %20s %20s %20s\n", "kernel", "million instructions", "million a second", "with the checker");
    measure(&cubin, "saxpy", (struct sm_launch){.grid = {ELEMENTS / THREADS, 1, 1}, .block = {THREADS, 1, 1}},
            (struct parameters){x, y, z, ELEMENTS});
    for (int i = 0; i < ELEMENTS; i++)
        rig_require(z[i] == 2 * x[i] + y[i], "checking saxpy");

    measure(&cubin, "sgemm", (struct sm_launch){.grid = {SIDE / TILE, SIDE / TILE, 1}, .block = {TILE, TILE, 1}},
            (struct parameters){x, y, z, SIDE});
    for (int i = 0; i < SIDE * SIDE; i++) {
        float sum = 0;
        for (int k = 0; k < SIDE; k++)
            sum += x[i / SIDE * SIDE + k] * y[k * SIDE + i % SIDE];
        rig_require(z[i] == sum, "checking sgemm");
    }
    cubin_free(&cubin);
    free(image);
    return 0;
}
