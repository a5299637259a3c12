// Mistakes within a kernel. Each takes `wrong` as a parameter, so both programs have the same code.
#include <cassert>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/atomic>
#include <cuda_pipeline.h>

// clang-format off
#define KERNEL(name, blocks, threads)                                        \
    __global__ void name##_kernel(int wrong, int *fresh, int *zeros, int *out); \
    CASE(name) { name##_kernel<<<blocks, threads>>>(wrong, fresh, zeros, out); } \
    __global__ void name##_kernel(int wrong, int *fresh, int *zeros, int *out)
#define T threadIdx.x

// ---- Bounds ----

__device__ int first_table[4] = {1, 2, 3, 4}, second_table[4] = {5, 6, 7, 8};

KERNEL(variable, 1, 1)
{
    *out = first_table[3 + wrong] + second_table[3 + wrong]; // variable: out-of-bounds
    assert(wrong || *out == 12);
}

KERNEL(shared_end, 1, 1) { __shared__ volatile char s[16]; s[15 + wrong] = 1; } // shared_end: out-of-bounds
KERNEL(shared_start, 1, 1) { __shared__ volatile int s[5]; s[-wrong] = 1; } // shared_start: out-of-bounds

__global__ void dynamic_kernel() { extern __shared__ volatile int sized[]; sized[T] = 1; } // dynamic: out-of-bounds
CASE(dynamic) { dynamic_kernel<<<1, 10, 40 - wrong>>>(); }

// An array that fills its unit of allocation, so that before Hopper the driver's shared memory follows at once.
KERNEL(shared_unit, 1, 1) { __shared__ volatile int s[64]; s[63 + wrong] = 1; } // shared_unit: out-of-bounds

// Tiles of several warps work in the driver's shared memory, and must leave the program's alone.
KERNEL(wide_tiles, 1, 128)
{
    namespace cg = cooperative_groups;
    __shared__ int s[128];
    cg::thread_block block = cg::this_thread_block();
    s[T] = T;
    block.sync();
    int sum = cg::reduce(cg::tiled_partition<64>(block), 1, cg::plus<int>());
    block.sync();
    assert(sum == 64 && s[127 - T] == 127 - T);
    out[WORDS - 1 + wrong] = sum; // wide_tiles: out-of-bounds
}

KERNEL(stack, 1, 1)
{
    volatile int array[256];
    for (int i = 0; i < 256; i++) array[i] = i;
    array[*zeros + 255 + wrong] = 1; // stack: out-of-bounds
    *out = array[*zeros];
}

KERNEL(small_array, 1, 1)
{
    volatile int array[8];
    for (int i = 0; i < 8; i++) array[i] = i;
    *out = array[7 + wrong]; // small_array: out-of-bounds
}

KERNEL(heap, 1, 2)
{
    volatile char *memory = (char *)malloc(10);
    memory[9 + wrong] = 1; // heap: out-of-bounds
    free((void *)memory);
}

KERNEL(heap_freed, 1, 1)
{
    volatile char *memory = (char *)malloc(10);
    if (wrong) free((void *)memory);
    memory[0] = 1; // heap_freed: use-after-free
}

KERNEL(assertion, 1, 1) { assert(!wrong); } // assertion: fault

// ---- Uninitialised bits ----

KERNEL(guard, 1, 32) { if ((wrong ? fresh : zeros)[T] > 0) out[T] = 1; } // guard: uninitialised
KERNEL(address, 1, 1) { *out = zeros[*(wrong ? fresh : zeros) & 7]; } // address: uninitialised
KERNEL(counter, 2, 32) { atomicAdd(wrong ? fresh : zeros, 1); } // counter: uninitialised
KERNEL(addend, 1, 1) { atomicAdd(zeros, *(wrong ? fresh : zeros + 1) * 3); } // addend: uninitialised

KERNEL(bins, 1, 64)
{
    __shared__ int bins[8];
    if (T < 8 - wrong) bins[T] = 0;
    __syncthreads();
    atomicAdd(&bins[T % 8], 1); // bins: uninitialised
}

// The bits go through shared memory, a shuffle and a shift, and only some of them are uninitialised.
KERNEL(bits, 1, 32)
{
    __shared__ volatile unsigned s[32];
    s[T] = (fresh[T] & 0xff00) | zeros[T] << 16;
    __syncwarp();
    unsigned word = __shfl_xor_sync(~0U, s[T ^ 1], 2);
    if (word >> (wrong ? 8 : 16) & 0xff) out[T] = 1; // bits: uninitialised
}

KERNEL(selected, 1, 32)
{
    int unknown = ((volatile int *)fresh)[T], known = ((volatile int *)zeros)[T];
    if ((T < 16 + wrong ? unknown : known) > 0 && T >= 16) out[T] = 1; // selected: uninitialised
}

KERNEL(only_copied, 1, 32) { out[T] = (wrong ? fresh : zeros)[T] * 2; }

// ---- Races in a block ----

KERNEL(no_barrier, 1, 64)
{
    __shared__ int s[64];
    s[T] = T;
    if (!wrong) __syncthreads();
    out[T] = s[T ^ 32]; // no_barrier: shared-race
}

KERNEL(next_tile, 1, 64)
{
    __shared__ volatile int s[64];
    for (int tile = 0; tile < 2; tile++) {
        s[T] = 1; // next_tile: shared-race
        __syncthreads();
        out[T] = s[T ^ 32];
        if (!wrong) __syncthreads();
    }
}

KERNEL(lanes, 1, 32)
{
    __shared__ volatile int s[32];
    s[T] = T;
    if (!wrong) __syncwarp();
    out[T] = s[T ^ 1]; // lanes: warp-race
}

KERNEL(half_warps, 1, 32)
{
    __shared__ volatile int s[32];
    s[T] = T;
    if (T < 16 + *zeros) {
        __syncwarp(0xffff);
        out[T] = s[T ^ (wrong ? 16 : 1)]; // half_warps: warp-race
    }
    __syncwarp();
    fresh[T] = T;
}

KERNEL(same_value, 1, 64)
{
    __shared__ volatile int s;
    s = wrong ? T / 32 : 7; // same_value: shared-race
    out[T] = s;
}

KERNEL(one_store, 1, 32) { *out = wrong ? T : 7; } // one_store: warp-race

KERNEL(bytes, 1, 64)
{
    __shared__ volatile char s[64];
    s[T % 32 * 2 + (wrong ? 0 : T / 32)] = T; // bytes: shared-race
}

KERNEL(shared_flag, 1, 64)
{
    __shared__ volatile int data, flag;
    if (!T) flag = 0;
    __syncthreads();
    if (!T) {
        data = 1;
        if (!wrong) __threadfence_block();
        flag = 1;
    } else if (T == 32) {
        while (!flag) {}
        *out = data; // shared_flag: shared-race
    }
}

KERNEL(shared_sum, 1, 64)
{
    __shared__ float sum;
    __shared__ int count;
    if (!T) sum = count = 0;
    __syncthreads();
    atomicAdd(&sum, 1);
    atomicAdd(&count, 1);
    if (!wrong) __syncthreads();
    if (T == 63) *out = sum + count; // shared_sum: shared-race
}

// ---- Races in global memory ----

KERNEL(blocks, 8, 1) { if (wrong) *zeros += 1; else atomicAdd(zeros, 1); } // blocks: global-race
KERNEL(warps, 1, 64) { zeros[T] = T; if (!wrong) __syncthreads(); out[T] = zeros[T ^ 32]; } // warps: global-race
KERNEL(scope, 8, 1) { if (wrong) atomicAdd_block(zeros, 1); else atomicAdd(zeros, 1); } // scope: global-race

KERNEL(last_block, 8, 32)
{
    __shared__ bool is_last;
    out[blockIdx.x * 32 + T] = T;
    __syncthreads();
    if (!T && !wrong) __threadfence();
    if (!T) is_last = atomicAdd(zeros, 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last) fresh[T] = out[T * 8]; // last_block: global-race
    if (is_last && !T) *zeros = 0;
}

KERNEL(lock, 4, 1)
{
    cuda::atomic_ref<int, cuda::thread_scope_device> lock(*zeros);
    while (lock.exchange(1, cuda::memory_order_acquire)) {}
    zeros[1]++; // lock: global-race
    if (wrong) lock.store(0, cuda::memory_order_relaxed); else lock.store(0, cuda::memory_order_release);
}

__global__ void grid_kernel(int wrong, int *zeros, int *out)
{
    zeros[blockIdx.x] = 1;
    if (!wrong) cooperative_groups::this_grid().sync();
    out[blockIdx.x] = zeros[blockIdx.x ^ 1]; // grid_sync: global-race
}

CASE(grid_sync)
{
    int flag = wrong;
    void *parameters[] = {&flag, &zeros, &out};
    cudaLaunchCooperativeKernel((void *)grid_kernel, 4, 64, parameters);
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void __cluster_dims__(2) cluster_kernel(int wrong, int *out)
{
    __shared__ int s;
    auto cluster = cooperative_groups::this_cluster();
    s = 1;
    if (!wrong) cluster.sync();
    out[blockIdx.x] = *cluster.map_shared_rank(&s, blockIdx.x ^ 1); // cluster: shared-race
    cluster.sync();
}
CASE(cluster) { cluster_kernel<<<2, 1>>>(wrong, out); }
#endif

// ---- Waits ----

KERNEL(async_copy, 1, 32)
{
    __shared__ int s[64];
    for (int stage = 0; stage < 2; stage++) {
        __pipeline_memcpy_async(s + stage * 32 + T, zeros + T, sizeof(int));
        __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    out[T] = s[wrong * 32 + T]; // async_copy: missing-wait
}

#define SHARED(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
KERNEL(bulk_load, 1, 1)
{
    __shared__ alignas(16) volatile int s[4];
    __shared__ long barrier;
    asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 16;"
                 "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], 16, [%0];"
                 :: SHARED(&barrier), SHARED((int *)s), "l"(zeros) : "memory");
    if (!wrong)
        asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again;}"
                     :: SHARED(&barrier) : "memory");
    *out = s[1]; // bulk_load: missing-wait
}

KERNEL(bulk_store, 1, 1)
{
    __shared__ alignas(16) volatile int s[4];
    for (int i = 0; i < 4; i++) s[i] = i;
    asm volatile("fence.proxy.async; cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;"
                 "cp.async.bulk.commit_group;" :: "l"(out), SHARED((int *)s) : "memory");
    if (!wrong) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    s[1] = 5; // bulk_store: missing-wait
}

KERNEL(product, 1, 128)
{
    __shared__ alignas(128) volatile int s[128];
    s[T] = 0;
    __syncthreads();
    float a = 0, b = 0, c = 0, d = 0;
    long tile = __cvta_generic_to_shared((int *)s) >> 4;
    asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %4, "
                 "1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"
                 : "+f"(a), "+f"(b), "+f"(c), "+f"(d) : "l"(tile) : "memory");
    s[wrong ? T : 127] = 1; // product: missing-wait
    asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(a), "+f"(b), "+f"(c), "+f"(d) :: "memory");
    __syncthreads();
    s[T] = 2;
    out[T] = a + b + c + d;
}
#endif

// ---- Barriers and masks ----

KERNEL(around, 1, 64)
{
    if (T >= 48 && !wrong) { out[T] = 2; return; }
    if (T < 48) __syncthreads(); // around: divergent-barrier
    out[T] = 1;
}

KERNEL(two_barriers, 1, 64)
{
    if (T < 32 || !wrong) {
        out[T] = 1;
        __syncthreads(); // two_barriers: divergent-barrier
        fresh[T] = 1;
    } else {
        atomicAdd(zeros, 1);
        __syncthreads();
        atomicAdd(zeros + 1, 1);
    }
}

KERNEL(absent_lane, 1, 32)
{
    if (T >= 16) return;
    int other = __shfl_down_sync(0xffff, T, 8); // absent_lane: warp-mask
    if (T < 8 || wrong) out[T] = other;
}

__global__ void vote_kernel(int *out) { out[T] = __ballot_sync(0xffff, T & 1); } // own_mask: warp-mask
CASE(own_mask) { vote_kernel<<<1, 16 + wrong>>>(out); }

KERNEL(deadlock, 1, 64) { asm volatile("bar.sync %0, 64;" :: "r"(wrong ? T / 32 + 1 : 1)); } // deadlock: hang

KERNEL(spin, 1, 64)
{
    if (!T) *(volatile int *)out = 1;
    while (*(volatile int *)zeros != wrong) {} // the spin
}

CASE(endless)
{
    volatile int *started;
    cudaMallocHost(&started, sizeof *started);
    *started = 0;
    spin_kernel<<<1, 64>>>(wrong, fresh, zeros, (int *)started);
    while (!*started) usleep(100);
    puts("started");
    fflush(stdout);
}
// clang-format on
