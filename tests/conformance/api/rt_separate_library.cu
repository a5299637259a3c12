/* The second translation unit of rt_separate. */
#include "rt_separate.h"
#include <new>

namespace
{

struct Square : Shape {
    int side;
    __device__ explicit Square(int side) : side(side)
    {
    }
    __device__ int area() const override
    {
        return side * side;
    }
};

struct Triangle : Shape {
    int side;
    __device__ explicit Triangle(int side) : side(side)
    {
    }
    __device__ int area() const override
    {
        return side * side / 2;
    }
};

__device__ int add(int a, int b)
{
    return (a + b) * scale;
}
__device__ int multiply(int a, int b)
{
    return a * b * scale;
}

} // namespace

__device__ int calls;
__constant__ int scale = 1;
__device__ Operation operations[2] = {add, multiply};

__device__ int fibonacci(int n)
{
    atomicAdd(&calls, 1);
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ Shape *make_shape(void *storage, bool square, int side)
{
    if (square)
        return new (storage) Square(side);
    return new (storage) Triangle(side);
}

__global__ void negate(int *value)
{
    value[threadIdx.x] = -value[threadIdx.x];
}
