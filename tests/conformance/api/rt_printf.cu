/* Device printf: formats, return values, order and the points where output is flushed. */
#include "conform.h"

__device__ char stored[] = "from a device array";

__global__ void formats(const char *from_host)
{
    printf("plain: no arguments\n");
    printf("percent: 100%%\n");
    printf("int: %d %i %u %d\n", -42, 42, 4294967295u, INT32_MIN);
    printf("bases: %x %X %o %#x %#o\n", 0xbeefu, 0xbeefu, 8u, 255u, 8u);
    printf("short: %hd %hu\n", (short)-2, (unsigned short)65535);
    printf("long: %ld %lu %lld %llx\n", -(1l << 40), ~0ul, -(1ll << 62), 0x0123456789abcdefull);
    printf("width: [%6d] [%-6d] [%06d] [%+d] [% d] [%.4d]\n", 42, 42, 42, 42, 42, 42);
    printf("star: [%*d]\n", 6, 42);
    printf("char: %c%c [%3c]\n", 'o', 'k', 'x');
    printf("string: %s [%8s] [%-8s] [%.3s] [%s]\n", "literal", "right", "left", "truncated", "");
    printf("stored string: %s\n", stored);
    printf("allocated string: %s\n", from_host);
    printf("float: %f %.2f %10.3f %.0f\n", 1.5f, 3.14159, -2.71828, 2.5);
    printf("exponent: %e %E %.1e\n", 12345.678, 0.00012, 1e300);
    printf("general: %g %g %G %#g\n", 100000.0, 1e-5, 1e20, 1.0);
    printf("hex float: %a %A\n", 1.0, 0.15625);
    printf("special: %f %f %f\n", (double)INFINITY, -(double)INFINITY, -0.0);
    printf("pointer: %p %p\n", (void *)0x1234, (void *)nullptr);
    printf("mixed sizes: %c %f %d %lld %hd %f\n", 'a', 0.25, 1, 2ll, (short)3, 0.5f);
    printf("pieces: one");
    printf(" two");
    printf(" three\n");
    int none = printf("counted: none\n"), three = printf("counted: %d %s %f\n", 1, "two", 3.0);
    printf("return values: %d %d\n", none, three);
}

__global__ void in_turn()
{
    for (unsigned turn = 0; turn < blockDim.x; turn += 21) {
        if (threadIdx.x == turn)
            printf("turn: thread %u\n", threadIdx.x);
        __syncthreads();
    }
}

__global__ void same_line()
{
    printf("every thread: %d\n", 1);
}
__global__ void numbered(int number)
{
    printf("launch: %d\n", number);
}

int main()
{
    char *text;
    cudaStream_t stream;
    cudaEvent_t event;

    begin();
    NEED(cudaMalloc(&text, 16));
    NEED(cudaMemcpy(text, "from cudaMalloc", 16, cudaMemcpyHostToDevice));
    NEED(cudaStreamCreate(&stream));
    NEED(cudaEventCreate(&event));

    formats<<<1, 1>>>(text);
    SHOW("after the formats", cudaDeviceSynchronize());
    in_turn<<<1, 64>>>();
    SHOW("after the turns", cudaDeviceSynchronize());
    same_line<<<2, 3>>>();
    SHOW("after six threads", cudaDeviceSynchronize());

    numbered<<<1, 1, 0, stream>>>(1);
    numbered<<<1, 1, 0, stream>>>(2);
    SHOW("after cudaStreamSynchronize", cudaStreamSynchronize(stream));
    numbered<<<1, 1, 0, stream>>>(3);
    NEED(cudaEventRecord(event, stream));
    SHOW("after cudaEventSynchronize", cudaEventSynchronize(event));
    numbered<<<1, 1>>>(4);
    char first;
    SHOW("after cudaMemcpy", cudaMemcpy(&first, text, 1, cudaMemcpyDeviceToHost));
    SHOW("resize the FIFO after use", cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 16 * MIB));
    return 0;
}
