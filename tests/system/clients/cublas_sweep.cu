// cuBLAS and cuBLASLt against the CPU, over types, layouts, batches and odd shapes.
#include "tensors.cuh"

#include <cublasLt.h>
#include <cublas_v2.h>

enum { WORKSPACE_BYTES = 32 << 20, ALIGNED = 16, KERNELS_TRIED = 3 };

struct Kind {
    const char *name;
    const Type &a, &b, &c, &scale;
    cublasComputeType_t compute;
};

static const Kind kinds[] = {
    {"f16", F16, F16, F16, F32, CUBLAS_COMPUTE_32F},
    {"f16 with f16 sums", F16, F16, F16, F16, CUBLAS_COMPUTE_16F},
    {"f16 to f32", F16, F16, F32, F32, CUBLAS_COMPUTE_32F},
    {"bf16", BF16, BF16, BF16, F32, CUBLAS_COMPUTE_32F},
    {"tf32", F32, F32, F32, F32, CUBLAS_COMPUTE_32F_FAST_TF32},
    {"f32", F32, F32, F32, F32, CUBLAS_COMPUTE_32F},
    {"f64", F64, F64, F64, F64, CUBLAS_COMPUTE_64F},
    {"int8", I8, I8, I32, I32, CUBLAS_COMPUTE_32I},
    {"e4m3 to bf16", E4M3, E4M3, BF16, F32, CUBLAS_COMPUTE_32F},
    {"e5m2 by e4m3 to f32", E5M2, E4M3, F32, F32, CUBLAS_COMPUTE_32F},
};

// Columns lie `pitch` elements apart. What is between them must not change.
struct Matrix : Tensor {
    cublasOperation_t operation;
    int rows, columns, pitch, batch; // as stored

    Matrix(const Type &type, bool transposed, int rows, int columns, int unit, int batch)
        : Tensor(type, (size_t)batch * (round_up(transposed ? columns : rows, unit) + unit) * (transposed ? rows : columns)),
          operation(transposed ? CUBLAS_OP_T : CUBLAS_OP_N), rows(transposed ? columns : rows),
          columns(transposed ? rows : columns), pitch(round_up(this->rows, unit) + unit), batch(batch)
    {
    }
    long long stride() const { return (long long)pitch * columns; }
    size_t index(int member, int row, int column) const
    {
        return member * stride() + (operation == CUBLAS_OP_T ? row * pitch + column : column * pitch + row);
    }
    cublasLtMatrixLayout_t layout() const
    {
        cublasLtMatrixLayout_t layout;
        long long offset = stride();
        REQUIRE(cublasLtMatrixLayoutCreate(&layout, type.id, rows, columns, pitch));
        REQUIRE(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch));
        REQUIRE(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &offset, sizeof offset));
        return layout;
    }
};

struct Shape {
    int m, n, k, unit, batch;
    bool transposes_a, transposes_b;
};

struct Product {
    const Kind &kind;
    Shape shape;
    Matrix a, b, c;
    int alpha = between(1, 2), beta = between(0, 1);

    Product(const Kind &kind, Shape s)
        : kind(kind), shape(s), a(kind.a, s.transposes_a, s.m, s.k, s.unit, s.batch),
          b(kind.b, s.transposes_b, s.k, s.n, s.unit, s.batch), c(kind.c, false, s.m, s.n, s.unit, s.batch)
    {
    }
    void name(const char *call, int kernel = 0) const
    {
        name_case("%s, %s, %c%c, %d of %d x %d x %d, aligned to %d, beta %d, kernel %d", call, kind.name,
                  "NT"[shape.transposes_a], "NT"[shape.transposes_b], shape.batch, shape.m, shape.n, shape.k, shape.unit,
                  beta, kernel);
    }
    // With a bias, a ReLU follows.
    std::vector<double> on_cpu(const Tensor *bias = nullptr) const
    {
        std::vector<double> result = c.values;
        for (int member = 0; member < shape.batch; member++)
            for (int row = 0; row < shape.m; row++)
                for (int column = 0; column < shape.n; column++) {
                    double sum = 0, &place = result[c.index(member, row, column)];
                    for (int i = 0; i < shape.k; i++)
                        sum += a.values[a.index(member, row, i)] * b.values[b.index(member, i, column)];
                    place = alpha * sum + beta * place;
                    if (bias)
                        place = std::max(place + bias->values[row], 0.0);
                }
        return result;
    }
};

static cublasHandle_t blas;
static cublasLtHandle_t light;
static void *workspace;

static void by_cublas(Product &&p)
{
    p.name("cublasGemmStridedBatchedEx");
    REQUIRE(cublasGemmStridedBatchedEx(blas, p.a.operation, p.b.operation, p.shape.m, p.shape.n, p.shape.k,
                                       Scalar(p.kind.scale, p.alpha).bytes, p.a.device, p.a.type.id, p.a.pitch,
                                       p.a.stride(), p.b.device, p.b.type.id, p.b.pitch, p.b.stride(),
                                       Scalar(p.kind.scale, p.beta).bytes, p.c.device, p.c.type.id, p.c.pitch,
                                       p.c.stride(), p.shape.batch, p.kind.compute, CUBLAS_GEMM_DEFAULT));
    p.c.expect(p.on_cpu());
}

template <class T> static void set(cublasLtMatmulDesc_t description, cublasLtMatmulDescAttributes_t name, T value)
{
    REQUIRE(cublasLtMatmulDescSetAttribute(description, name, &value, sizeof value));
}

// Runs the kernel that cuBLASLt likes best, and some that it likes less.
static void by_cublaslt(Product &&p, bool has_bias)
{
    p.name("cublasLtMatmul");
    Tensor bias(p.kind.c, p.shape.m);
    cublasLtMatmulDesc_t description;
    REQUIRE(cublasLtMatmulDescCreate(&description, p.kind.compute, p.kind.scale.id));
    set(description, CUBLASLT_MATMUL_DESC_TRANSA, p.a.operation);
    set(description, CUBLASLT_MATMUL_DESC_TRANSB, p.b.operation);
    if (has_bias) {
        set(description, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
        set(description, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias.device);
    }
    cublasLtMatrixLayout_t a = p.a.layout(), b = p.b.layout(), c = p.c.layout();
    cublasLtMatmulPreference_t preference;
    size_t bytes = WORKSPACE_BYTES;
    REQUIRE(cublasLtMatmulPreferenceCreate(&preference));
    REQUIRE(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes));
    cublasLtMatmulHeuristicResult_t kernels[8];
    int count;
    REQUIRE(cublasLtMatmulAlgoGetHeuristic(light, description, a, b, c, c, preference, std::size(kernels), kernels, &count));
    REQUIRE(count == 0);
    std::shuffle(kernels + 1, kernels + count, generator);

    std::vector<double> wanted = p.on_cpu(has_bias ? &bias : nullptr);
    for (int i = 0; i < std::min<int>(count, KERNELS_TRIED); i++) {
        p.name(has_bias ? "cublasLtMatmul with a bias" : "cublasLtMatmul", i);
        p.c.upload();
        REQUIRE(cublasLtMatmul(light, description, Scalar(p.kind.scale, p.alpha).bytes, p.a.device, a, p.b.device, b,
                               Scalar(p.kind.scale, p.beta).bytes, p.c.device, c, p.c.device, c, &kernels[i].algo,
                               workspace, bytes, nullptr));
        p.c.expect(wanted);
    }
    for (cublasLtMatrixLayout_t layout : {a, b, c})
        REQUIRE(cublasLtMatrixLayoutDestroy(layout));
    REQUIRE(cublasLtMatmulPreferenceDestroy(preference));
    REQUIRE(cublasLtMatmulDescDestroy(description));
}

// Four rounds cover the four layouts. Pitches decide between the kernels with tensor maps and the older ones.
static Shape draw_shape(const Kind &kind, int round, bool aligned)
{
    static const int largest[][3] = {{70, 70, 70}, {300, 150, 100}, {40, 3, 200}, {20, 20, 1500}, {3, 260, 40}, {1500, 1200, 40}};
    const int *most = largest[between(0, std::size(largest) - 1)];
    Shape shape = {between(1, most[0]), between(1, most[1]), between(1, most[2]), aligned ? ALIGNED : 1,
                   between(0, 3) ? 1 : 3, (round & 1) != 0, (round & 2) != 0};
    // The libraries multiply bytes only in this layout, and in whole runs of 16.
    if (kind.a.bytes == 1)
        shape = {round_up(shape.m, ALIGNED), shape.n, round_up(shape.k, ALIGNED), ALIGNED, shape.batch, true, false};
    return shape;
}

static std::vector<std::string> chosen_kinds; // all, if it is empty

static void run_round(int round)
{
    for (const Kind &kind : kinds) {
        bool is_fp8 = kind.a.bytes == 1 && kind.a.id != CUDA_R_8I;
        if (!chosen_kinds.empty() && !std::count(chosen_kinds.begin(), chosen_kinds.end(), kind.name))
            continue;
        if (architecture() < (is_fp8 ? FIRST_WITH_FP8 : kind.a.id == CUDA_R_16BF ? FIRST_WITH_BF16 : 0))
            continue;
        for (bool aligned : {true, false}) {
            if (!is_fp8)
                by_cublas(Product(kind, draw_shape(kind, round, aligned)));
            bool takes_bias = kind.a.id == kind.c.id || kind.c.id == CUDA_R_16BF;
            by_cublaslt(Product(kind, draw_shape(kind, round, aligned)), takes_bias && between(0, 1));
        }
    }
}

// Names of kinds may follow the arguments of sweep.
int main(int argc, char **argv)
{
    enum { FIRST_KIND = 3 };
    chosen_kinds.assign(argv + std::min<int>(argc, FIRST_KIND), argv + argc);
    REQUIRE(cublasCreate(&blas));
    REQUIRE(cublasLtCreate(&light));
    REQUIRE(cudaMalloc(&workspace, WORKSPACE_BYTES));
    printf("VERSION cuBLAS %zu.%zu.%zu\n", cublasLtGetVersion() / 10000, cublasLtGetVersion() / 100 % 100, cublasLtGetVersion() % 100);
    return sweep(argc, argv, 4, run_round);
}
