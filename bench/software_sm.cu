// The kernels that software_sm.c times.

extern "C" __global__ void saxpy(const float *x, const float *y, float *z, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) z[i] = 2 * x[i] + y[i];
}

// Square matrices, in tiles through shared memory.
extern "C" __global__ void sgemm(const float *x, const float *y, float *z, int n)
{
    constexpr int TILE = 16;
    __shared__ float a[TILE][TILE], b[TILE][TILE];
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int base = 0; base < n; base += TILE) {
        a[threadIdx.y][threadIdx.x] = x[row * n + base + threadIdx.x];
        b[threadIdx.y][threadIdx.x] = y[(base + threadIdx.y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a[threadIdx.y][k] * b[k][threadIdx.x];
        __syncthreads();
    }
    z[row * n + column] = sum;
}
