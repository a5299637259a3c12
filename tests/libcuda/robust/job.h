/* A small whole program of the driver API, for tests that disturb it. */
#pragma once

#include <cuda.h>

#include <stdbool.h>

/* A kernel `step(unsigned *values, unsigned amount)`. Each thread does to its value what job_step does, so that the
 * result tells the order of the launches. */
extern const char job_ptx[];

static inline unsigned job_step(unsigned value, unsigned amount)
{
    return value * 5 + amount;
}

#ifndef TRY /* the driver has the same */
#define TRY(call)                   \
    do {                            \
        CUresult result = (call);   \
        if (result != CUDA_SUCCESS) \
            return result;          \
    } while (0)
#endif

struct job {
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
};

/* Starts the driver, makes a context and loads the kernel. job_close undoes as much as was done. */
CUresult job_open(struct job *job);
CUresult job_close(struct job *job);

CUresult job_launch(const struct job *job, CUstream stream, CUdeviceptr values, unsigned threads, unsigned amount);

/* Copies, fills and launches on two streams, with an event between them. A wrong result ends the process. */
CUresult job_compute(const struct job *job);

/* All three */
CUresult job_run(void);

/* Another whole program, which uses more of the API. It is in tour.c. */
CUresult job_tour(void);

/* A third, in migration.c, moves managed memory about. Each run needs a context made beforehand. */
CUresult job_prepare_migration(void);
CUresult job_migration(void);

/* A kernel that launches others. The first links its PTX, with the archive if there is one. They are in nesting.c. */
CUresult job_prepare_nesting(const char *archive);
CUresult job_nesting(void);

/* The same kernel in a green context. It is in green.c. */
CUresult job_green(void);

/* A graph that the GPU runs by itself, in network.c, and the same under CUPTI, in profile.c. Each run needs a
 * context made beforehand. */
enum { JOB_NETWORK_KERNELS = 10 };
CUresult job_prepare_network(void);
CUresult job_network(void);
CUresult job_profile(void);

/* Runs a function in a child process, and gives its exit status, or 128 and the signal. */
int in_child(int (*function)(unsigned), unsigned argument);
