// What separate_main.cu links to.
__device__ int base = 14;

__device__ int triple(int x)
{
    return 3 * x;
}
