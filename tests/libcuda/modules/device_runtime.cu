// Kernels for device_runtime.c. They are built as PTX, as a cubin, with -G and with -rdc.
#undef NDEBUG
#include <cassert>
#include <cstdio>

extern "C" {

__global__ void print_lines(int lines, int *refused)
{
    for (int line = 0; line < lines; line++)
        if (printf("thread %u line %d %s\n", blockIdx.x * blockDim.x + threadIdx.x, line, line % 2 ? "odd" : "even") < 0)
            atomicAdd(refused, 1);
}

__global__ void print_oddities(int, int *)
{
    char on_stack[] = "stack";
    const char *volatile nothing = nullptr, *volatile unfinished = "100%";
    on_stack[0] -= 'a' - 'A' + threadIdx.x;
    printf("%s %s [%-*.*f] [%.*s] %hhd %zu %c%%\n", on_stack, nothing, 7, 2, 1.5, -1, "all", 300, (size_t)1 << 40, 'x');
    printf(unfinished, 0);
}

// Each thread holds a few blocks of changing sizes, and checks that nobody else has written to them.
__global__ void churn(int rounds, int *failures)
{
    constexpr int HELD = 3;
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, random = thread + 1, *blocks[HELD] = {}, words[HELD] = {};
    for (int round = 0; round < rounds + HELD; round++) {
        int slot = round % HELD;
        for (unsigned i = 0; i < words[slot]; i += 7)
            if (blocks[slot][i] != thread + i)
                atomicAdd(failures, 1);
        free(blocks[slot]);
        random = random * 1664525 + 1013904223;
        words[slot] = round >= rounds ? 0 : 1 + (random >> 8) % (random >> 30 ? 100 : 1500);
        blocks[slot] = words[slot] ? (unsigned *)malloc(words[slot] * 4) : nullptr;
        if (words[slot] && (!blocks[slot] || (size_t)blocks[slot] % 16)) {
            atomicAdd(failures, 1);
            return;
        }
        for (unsigned i = 0; i < words[slot]; i += 7)
            blocks[slot][i] = thread + i;
    }
}

// Takes blocks until there are no more, and frees them all again.
__global__ void exhaust(int bytes, int *count)
{
    void **last = nullptr;
    while (void **block = (void **)malloc(bytes)) {
        *block = last;
        last = block;
        ++*count;
    }
    while (void **block = last) {
        last = (void **)*block;
        free(block);
    }
}

// Over-aligned objects, beside blocks that are aligned by request.
__global__ void churn_aligned(int rounds, int *failures)
{
    struct alignas(128) Wide {
        unsigned owner;
    };
    for (int round = 0; round < rounds; round++) {
        size_t alignment = (size_t)4 << (round + threadIdx.x) % 10;
        Wide *wide = new Wide{threadIdx.x};
        auto *block = (volatile unsigned *)__nv_aligned_device_malloc(sizeof(unsigned), alignment);
        *block = round;
        __syncthreads();
        if ((size_t)block % alignment || *block != round || *(volatile unsigned *)&wide->owner != threadIdx.x)
            atomicAdd(failures, 1);
        free((void *)block);
        delete wide;
    }
    if (__nv_aligned_device_malloc(-(size_t)rounds, 64))
        atomicAdd(failures, 1);
}

__device__ __noinline__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__global__ void recurse(int n, int *result)
{
    *result = fibonacci(n);
}

__global__ void fail_in_thread(int thread, int *)
{
    if (threadIdx.x == thread)
        printf("last words\n");
#line 100 "checks.cu"
    assert(threadIdx.x != thread);
}
}
