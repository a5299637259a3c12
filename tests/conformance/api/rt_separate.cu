/* Separate compilation: calls, variables, function pointers and virtual calls across translation units. */
#include "conform.h"
#include "rt_separate.h"

constexpr int THREADS = 8;

__device__ long long storage[THREADS][2];
__device__ Shape *shapes[THREADS];

__global__ void recurse(int *out)
{
    out[threadIdx.x] = fibonacci(threadIdx.x);
}
__global__ void from_table(int *out)
{
    out[threadIdx.x] = operations[threadIdx.x % 2](threadIdx.x, 10);
}
__global__ void from_argument(int *out, Operation operation)
{
    out[threadIdx.x] = operation(threadIdx.x, 3);
}
__global__ void make_shapes()
{
    shapes[threadIdx.x] = make_shape(storage[threadIdx.x], threadIdx.x % 3, threadIdx.x + 2);
}
__global__ void measure(int *out)
{
    out[threadIdx.x] = shapes[threadIdx.x]->area();
}

static void show_results(const char *what, const int *out)
{
    int values[THREADS];
    NEED(cudaGetLastError());
    NEED(cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost));
    printf("%s:", what);
    for (int value : values)
        printf(" %d", value);
    printf("\n");
}

int main()
{
    int *out, value = 2;
    Operation multiply;

    begin();
    NEED(cudaMalloc(&out, THREADS * sizeof *out));
    recurse<<<1, THREADS>>>(out);
    show_results("recursion", out);
    negate<<<1, THREADS>>>(out);
    show_results("kernel of the other unit", out);
    from_table<<<1, THREADS>>>(out);
    show_results("pointers from a table", out);

    NEED(cudaMemcpyToSymbol(scale, &value, sizeof value));
    NEED(cudaMemcpyFromSymbol(&multiply, operations, sizeof multiply, sizeof multiply));
    from_argument<<<1, THREADS>>>(out, multiply);
    show_results("pointer passed by the host", out);

    make_shapes<<<1, THREADS>>>();
    measure<<<1, THREADS>>>(out);
    show_results("virtual calls", out);
    SHOW_INT("variable of the other unit", cudaMemcpyFromSymbol(&value, calls, sizeof value), value);
    return 0;
}
