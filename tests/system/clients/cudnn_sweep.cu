// cuDNN's convolutions and their two gradients against the CPU, over types, layouts, algorithms and odd shapes.
#include "tensors.cuh"

#include <cudnn.h>

enum { WORKSPACE_BYTES = 64 << 20, ALGORITHMS_TRIED = 2, MOST_ALGORITHMS = 10 };

struct Kind {
    const char *name;
    const Type &type;
    cudnnDataType_t data, sums;
    cudnnMathType_t math;
};

static const Kind kinds[] = {
    {"f16", F16, CUDNN_DATA_HALF, CUDNN_DATA_FLOAT, CUDNN_TENSOR_OP_MATH},
    {"bf16", BF16, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT, CUDNN_TENSOR_OP_MATH},
    {"tf32", F32, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_TENSOR_OP_MATH},
    {"f32", F32, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_FMA_MATH},
    {"f64", F64, CUDNN_DATA_DOUBLE, CUDNN_DATA_DOUBLE, CUDNN_DEFAULT_MATH},
    {"int8", I8, CUDNN_DATA_INT8, CUDNN_DATA_INT32, CUDNN_DEFAULT_MATH},
};

static cudnnHandle_t handle;
static void *workspace;

// Filters are images too: one for each output channel.
struct Images : Tensor {
    int count, channels, height, width;
    cudnnTensorFormat_t format;
    cudnnTensorDescriptor_t as_tensor;
    cudnnFilterDescriptor_t as_filter;

    Images(const Kind &kind, cudnnTensorFormat_t format, int n, int c, int h, int w)
        : Tensor(kind.type, n * c * h * w), count(n), channels(c), height(h), width(w), format(format)
    {
        REQUIRE(cudnnCreateTensorDescriptor(&as_tensor));
        REQUIRE(cudnnSetTensor4dDescriptor(as_tensor, format, kind.data, n, c, h, w));
        REQUIRE(cudnnCreateFilterDescriptor(&as_filter));
        REQUIRE(cudnnSetFilter4dDescriptor(as_filter, kind.data, format, n, c, h, w));
    }
    ~Images()
    {
        REQUIRE(cudnnDestroyTensorDescriptor(as_tensor));
        REQUIRE(cudnnDestroyFilterDescriptor(as_filter));
    }
    size_t index(int n, int c, int y, int x) const
    {
        return format == CUDNN_TENSOR_NCHW ? ((n * channels + c) * height + y) * width + x
                                           : ((n * height + y) * width + x) * channels + c;
    }
};

struct Window {
    int size, padding, stride, dilation;
    int reach() const { return (size - 1) * dilation + 1; }
    int outputs(int inputs) const { return (inputs + 2 * padding - reach()) / stride + 1; }
    int input(int output, int tap) const { return output * stride - padding + tap * dilation; }
};

// Each array's result, if it is computed from the other two.
struct Results {
    std::vector<double> x, w, y;
};

static Results on_cpu(const Images &x, const Images &w, const Images &y, Window window, int groups)
{
    Results results = {std::vector<double>(x.values.size()), std::vector<double>(w.values.size()),
                       std::vector<double>(y.values.size())};
    for (int n = 0; n < y.count; n++)
        for (int k = 0; k < y.channels; k++)
            for (int pixel = 0; pixel < y.height * y.width; pixel++)
                for (int tap = 0; tap < w.height * w.width; tap++) {
                    int row = window.input(pixel / y.width, tap / w.width);
                    int column = window.input(pixel % y.width, tap % w.width);
                    if (row < 0 || row >= x.height || column < 0 || column >= x.width)
                        continue;
                    for (int c = 0; c < w.channels; c++) {
                        size_t in_x = x.index(n, k / (y.channels / groups) * w.channels + c, row, column);
                        size_t in_w = w.index(k, c, tap / w.width, tap % w.width);
                        size_t in_y = y.index(n, k, pixel / y.width, pixel % y.width);
                        results.y[in_y] += x.values[in_x] * w.values[in_w];
                        results.x[in_x] += y.values[in_y] * w.values[in_w];
                        results.w[in_w] += y.values[in_y] * x.values[in_x];
                    }
                }
    return results;
}

// Runs the algorithm that cuDNN likes best, and some that it likes less. `inexact` lists those that transform.
template <class Choice, class Run>
static void try_algorithms(const char *pass, Choice *choices, int count, cudnnConvolutionDescriptor_t convolution,
                           Images &result, const std::vector<double> &wanted, std::vector<int> inexact, Run run)
{
    count = std::remove_if(choices, choices + count, [](Choice &c) { return c.status || c.memory > WORKSPACE_BYTES; }) - choices;
    REQUIRE(count == 0);
    std::shuffle(choices + 1, choices + count, generator);
    std::string shape = current_case;
    for (int i = 0; i < std::min<int>(count, ALGORITHMS_TRIED); i++) {
        name_case("%s, %s by algorithm %d", shape.c_str(), pass, choices[i].algo);
        REQUIRE(cudnnSetConvolutionMathType(convolution, choices[i].mathType));
        REQUIRE(run(choices[i].algo));
        result.expect(wanted, std::count(inexact.begin(), inexact.end(), choices[i].algo) ? 0x1p-6 : 0);
        result.upload();
    }
    current_case = shape;
}

static void convolve(const Kind &kind, cudnnTensorFormat_t format, bool aligned)
{
    bool of_bytes = kind.data == CUDNN_DATA_INT8; // cuDNN has no dilation, groups or gradients for these
    Window window = {between(0, 2) ? 3 : 1 + 4 * between(0, 1), 0, between(0, 2) ? 1 : 2, between(0, 4) || of_bytes ? 1 : 2};
    window.padding = between(0, window.size / 2);
    int unit = aligned ? 16 : 1, groups = between(0, 3) || of_bytes ? 1 : between(2, 4);
    int most = groups > 1 || between(0, 2) ? 20 : 130;
    int inputs = round_up(between(1, most), unit), outputs = round_up(between(1, most), unit), n = between(1, 3);
    Images x(kind, format, n, inputs * groups, window.reach() + between(0, 8), window.reach() + between(0, 8));
    Images w(kind, format, outputs * groups, inputs, window.size, window.size);
    Images y(kind, format, n, outputs * groups, window.outputs(x.height), window.outputs(x.width));
    name_case("%s, %s, %d of %d x %d, %d groups of %d to %d channels, window %d, padding %d, stride %d, dilation %d",
              kind.name, format == CUDNN_TENSOR_NCHW ? "NCHW" : "NHWC", n, x.height, x.width, groups, inputs, outputs,
              window.size, window.padding, window.stride, window.dilation);
    Results wanted = on_cpu(x, w, y, window, groups);
    if (of_bytes)
        for (double &value : wanted.y)
            value = std::clamp<double>(value, INT8_MIN, INT8_MAX);

    cudnnConvolutionDescriptor_t c;
    REQUIRE(cudnnCreateConvolutionDescriptor(&c));
    REQUIRE(cudnnSetConvolution2dDescriptor(c, window.padding, window.padding, window.stride, window.stride,
                                            window.dilation, window.dilation, CUDNN_CROSS_CORRELATION, kind.sums));
    REQUIRE(cudnnSetConvolutionGroupCount(c, groups));
    const Type &scale = kind.data == CUDNN_DATA_DOUBLE ? F64 : F32;
    Scalar one(scale, 1), zero(scale, 0);
    int count;

    cudnnConvolutionFwdAlgoPerf_t forward[MOST_ALGORITHMS];
    REQUIRE(cudnnSetConvolutionMathType(c, kind.math));
    REQUIRE(cudnnGetConvolutionForwardAlgorithm_v7(handle, x.as_tensor, w.as_filter, c, y.as_tensor, MOST_ALGORITHMS, &count, forward));
    try_algorithms("forward", forward, count, c, y, wanted.y,
                   {CUDNN_CONVOLUTION_FWD_ALGO_FFT, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED},
                   [&](auto algorithm) {
                       return cudnnConvolutionForward(handle, one.bytes, x.as_tensor, x.device, w.as_filter, w.device, c, algorithm,
                                                      workspace, WORKSPACE_BYTES, zero.bytes, y.as_tensor, y.device);
                   });
    if (!of_bytes) {
        cudnnConvolutionBwdDataAlgoPerf_t data[MOST_ALGORITHMS];
        REQUIRE(cudnnSetConvolutionMathType(c, kind.math));
        REQUIRE(cudnnGetConvolutionBackwardDataAlgorithm_v7(handle, w.as_filter, y.as_tensor, c, x.as_tensor, MOST_ALGORITHMS, &count, data));
        try_algorithms("the input's gradient", data, count, c, x, wanted.x,
                       {CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED},
                       [&](auto algorithm) {
                           return cudnnConvolutionBackwardData(handle, one.bytes, w.as_filter, w.device, y.as_tensor, y.device, c, algorithm,
                                                               workspace, WORKSPACE_BYTES, zero.bytes, x.as_tensor, x.device);
                       });

        cudnnConvolutionBwdFilterAlgoPerf_t filter[MOST_ALGORITHMS];
        REQUIRE(cudnnSetConvolutionMathType(c, kind.math));
        REQUIRE(cudnnGetConvolutionBackwardFilterAlgorithm_v7(handle, x.as_tensor, y.as_tensor, c, w.as_filter, MOST_ALGORITHMS, &count, filter));
        try_algorithms("the filter's gradient", filter, count, c, w, wanted.w,
                       {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED},
                       [&](auto algorithm) {
                           return cudnnConvolutionBackwardFilter(handle, one.bytes, x.as_tensor, x.device, y.as_tensor, y.device, c, algorithm,
                                                                 workspace, WORKSPACE_BYTES, zero.bytes, w.as_filter, w.device);
                       });
    }
    REQUIRE(cudnnDestroyConvolutionDescriptor(c));
}

// Whole runs of channels decide between the kernels with tensor maps and the older ones.
// cuDNN takes bytes only in such runs and with the channels last, and doubles only with the channels first.
static void run_round(int round)
{
    for (const Kind &kind : kinds) {
        bool of_bytes = kind.data == CUDNN_DATA_INT8;
        if (kind.data == CUDNN_DATA_BFLOAT16 && architecture() < FIRST_WITH_BF16)
            continue;
        if (kind.data != CUDNN_DATA_DOUBLE)
            convolve(kind, CUDNN_TENSOR_NHWC, of_bytes || round % 2 == 0);
        if (!of_bytes)
            convolve(kind, CUDNN_TENSOR_NCHW, round % 2 != 0);
    }
}

int main(int argc, char **argv)
{
    cudaStream_t stream; // blocking, so that the copies wait for it
    REQUIRE(cudaStreamCreate(&stream));
    REQUIRE(cudnnCreate(&handle));
    REQUIRE(cudnnSetStream(handle, stream));
    REQUIRE(cudaMalloc(&workspace, WORKSPACE_BYTES));
    printf("VERSION cuDNN %zu.%zu.%zu\n", cudnnGetVersion() / 10000, cudnnGetVersion() / 100 % 100, cudnnGetVersion() % 100);
    return sweep(argc, argv, 2, run_round);
}
