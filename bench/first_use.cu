// What a program's own timers see: first uses, overlapped copies and large parameters. With the argument "managed" it
// times managed memory against device memory instead. Prints name, value and unit on each line.
#include "timing.cuh"

#include <cstring>
#include <thread>

using namespace std::chrono_literals;

constexpr int WARP = 32, BLOCKS = 2048, THREADS = 256, PARAMETER_WORDS = 8000;
constexpr size_t COPY_BYTES = 16 << 20, COPY_FLOATS = COPY_BYTES / sizeof(float), MANAGED_FLOATS = 64 << 20;
constexpr int WARM_UPS = 2, PASSES = 10, COPIES = 50, PIPELINES = 30, LAUNCHES = 1000, BURST = 20;
constexpr auto PREPARING_INPUT = 30ms, PAUSE = 1500ms;

struct large {
    int words[PARAMETER_WORDS];
};

__global__ void touch(float *x)
{
    x[threadIdx.x] += 1;
}

__global__ void pick(float *x, const __grid_constant__ large parameter)
{
    x[0] = parameter.words[threadIdx.x];
}

__global__ void add_one(float *x, size_t count)
{
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < count; i += (size_t)gridDim.x * blockDim.x)
        x[i] += 1;
}

static bool time_managed_memory()
{
    float *device, *managed;
    OK(cudaMalloc(&device, MANAGED_FLOATS * sizeof(float)));
    OK(cudaMallocManaged(&managed, MANAGED_FLOATS * sizeof(float)));
    memset(managed, 0, MANAGED_FLOATS * sizeof(float));
    for (float *x : {device, managed}) {
        auto pass = [&] {
            add_one<<<BLOCKS, THREADS>>>(x, MANAGED_FLOATS);
            OK(cudaDeviceSynchronize());
        };
        auto first_passes = time_of(WARM_UPS, pass);
        if (x == managed)
            print_ms("first_passes_managed", first_passes);
        print_ms(x == device ? "pass_device" : "pass_managed", time_of(PASSES, pass));
    }
    size_t wrong = 0;
    auto read_back = [&] {
        for (size_t i = 0; i < MANAGED_FLOATS; i++)
            wrong += managed[i] != WARM_UPS + PASSES;
    };
    print_ms("read_back_managed", time_of(1, read_back));
    print_ms("read_again_managed", time_of(1, read_back));
    return !wrong;
}

static void time_first_uses()
{
    float *device[2], *host[2];
    cudaStream_t streams[2];
    for (int i = 0; i < 2; i++) {
        OK(cudaMalloc(&device[i], COPY_BYTES));
        OK(cudaMallocHost(&host[i], COPY_BYTES));
        OK(cudaStreamCreate(&streams[i]));
    }
    std::this_thread::sleep_for(PREPARING_INPUT);
    print_ms("first_launch", time_of(1, [&] { touch<<<1, WARP>>>(device[0]); }));
    print_ms("first_launch_in_stream", time_of(1, [&] { touch<<<1, WARP, 0, streams[0]>>>(device[0]); }));

    auto both_ways = [&] {
        OK(cudaMemcpyAsync(device[0], host[0], COPY_BYTES, cudaMemcpyHostToDevice, streams[0]));
        OK(cudaMemcpyAsync(host[1], device[1], COPY_BYTES, cudaMemcpyDeviceToHost, streams[1]));
    };
    print_ms("first_copies", time_of(1, both_ways));
    print_ms("copies_both_ways", time_of(COPIES, both_ways));

    auto pipeline = [&] {
        for (int i = 0; i < 2; i++) {
            OK(cudaMemcpyAsync(device[i], host[i], COPY_BYTES, cudaMemcpyHostToDevice, streams[i]));
            add_one<<<BLOCKS, THREADS, 0, streams[i]>>>(device[i], COPY_FLOATS);
            OK(cudaMemcpyAsync(host[i], device[i], COPY_BYTES, cudaMemcpyDeviceToHost, streams[i]));
        }
    };
    time_of(WARM_UPS, pipeline);
    print_ms("copy_compute_pipeline", time_of(PIPELINES, pipeline));

    static large parameter;
    auto launch_large = [&] { pick<<<1, WARP>>>(device[0], parameter); };
    time_of(PASSES, launch_large);
    print_us("launch_32k_parameters", time_of(LAUNCHES, launch_large));

    std::this_thread::sleep_for(PAUSE);
    print_ms("burst_after_pause", time_of(BURST, [&] { add_one<<<BLOCKS, THREADS>>>(device[0], COPY_FLOATS); }));
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "managed"))
        return time_managed_memory() ? EXIT_SUCCESS : EXIT_FAILURE;
    time_first_uses();
}
