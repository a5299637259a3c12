// What launches from a kernel cost, on either stack. `ninja bench-children` runs it on Doorbell.
#include <algorithm>
#include <chrono>
#include <cstdio>

enum { COUNT = 1000, REPEATS = 15, BLOCK = 100 };

__global__ void leaf()
{
}

__global__ void one_child()
{
    leaf<<<1, 1>>>();
}

__global__ void in_a_row()
{
    for (int i = 0; i < COUNT; i++)
        leaf<<<1, 1>>>();
}

__global__ void from_each_thread()
{
    leaf<<<1, 1, 0, cudaStreamFireAndForget>>>();
}

__global__ void chain(int left)
{
    if (left)
        chain<<<1, 1, 0, cudaStreamTailLaunch>>>(left - 1);
}

template <typename Launch> static void measure(const char *name, int count, Launch launch)
{
    double times[REPEATS];
    for (double &time : times) {
        auto start = std::chrono::steady_clock::now();
        launch();
        if (cudaError_t error = cudaDeviceSynchronize()) {
            printf("%s: %s\n", name, cudaGetErrorName(error));
            exit(EXIT_FAILURE);
        }
        time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
    }
    std::sort(times, times + REPEATS);
    printf("%s: %.2f us\n", name, times[REPEATS / 2] / count);
}

int main()
{
    measure("a parent with one child, and the wait", 1, [] { one_child<<<1, 1>>>(); });
    measure("each child in a row from one thread", COUNT, [] { in_a_row<<<1, 1>>>(); });
    measure("each child from its own thread", COUNT, [] { from_each_thread<<<COUNT / BLOCK, BLOCK>>>(); });
    measure("each link of a chain of tails", COUNT, [] { chain<<<1, 1>>>(COUNT); });
}
