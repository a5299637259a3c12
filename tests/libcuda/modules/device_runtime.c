/* printf, malloc, free and assert in kernels. The argument is a build of device_runtime.cu. */
#include "tests/support/kernels.h"

enum { RING_BYTES = 1 << 14, HEAP_BYTES = 1 << 21, THREADS = 48 };

static CUmodule module;
static char output[1 << 16];

/* Runs a kernel with its two parameters, and leaves what it printed in `output`. Gives the integer that it wrote. */
static int run(const char *name, unsigned blocks, unsigned threads, int number, CUresult wanted)
{
    int *result;
    REQUIRE(cuMemHostAlloc((void **)&result, sizeof *result, 0));
    *result = 0;
    CUdeviceptr counter;
    REQUIRE(cuMemAlloc(&counter, sizeof *result));
    REQUIRE(cuMemsetD32(counter, 0, 1));
    REQUIRE(cuLaunchKernel(function_in(module, name), blocks, 1, 1, threads, 1, 1, 0, NULL,
                           (void *[]){&number, &counter}, NULL));

    int file = memfd_create("output", 0), saved_output = dup(STDOUT_FILENO), saved_errors = dup(STDERR_FILENO);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
    CUresult outcome = cuMemcpyDtoH(result, counter, sizeof *result);
    dup2(saved_output, STDOUT_FILENO);
    dup2(saved_errors, STDERR_FILENO);
    ssize_t length = pread(file, output, sizeof output - 1, 0);
    output[length > 0 ? length : 0] = '\0';
    close(file);
    close(saved_output);
    close(saved_errors);
    CHECK_EQUAL(outcome, wanted);
    return outcome ? 0 : *result;
}

/* Gives how many lines there are. Each must be whole, and after the earlier ones of its thread. */
static int check_lines(void)
{
    int next[2 * THREADS] = {0}, count = 0;
    for (char *text = output, *end; (end = strchr(text, '\n')) != NULL; text = end + 1, count++) {
        unsigned thread = 0;
        int line = 0;
        char parity[sizeof "even"] = "";
        if (!CHECK(sscanf(text, "thread %u line %d %4s", &thread, &line, parity) == 3 && thread < 2 * THREADS))
            break;
        CHECK(line >= next[thread] && !strcmp(parity, line % 2 ? "odd" : "even"));
        next[thread] = line + 1;
    }
    return count;
}

static void test_printf(void)
{
    for (int round = 0; round < 3; round++) { /* together they go round the ring */
        CHECK_EQUAL(run("print_lines", 2, THREADS, 2, CUDA_SUCCESS), 0);
        CHECK_EQUAL(check_lines(), 2 * THREADS * 2);
    }
    int refused = run("print_lines", 2, THREADS, 6, CUDA_SUCCESS);
    CHECK(refused > 0);
    CHECK_EQUAL(check_lines() + refused, 2 * THREADS * 6);
    CHECK_CONTAINS(new_log_text(), "CU_LIMIT_PRINTF_FIFO_SIZE");

    run("print_oddities", 1, 1, 0, CUDA_SUCCESS);
    CHECK_CONTAINS(output, "Stack (null) [1.50   ] [all] 44 1099511627776 x%\n100%");
    CHECK_EQUAL(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, 2 * RING_BYTES), CUDA_ERROR_INVALID_VALUE);
}

static void test_malloc(void)
{
    enum { HEADER_BYTES = 16, SMALL = 1024, LARGE = 1 << 16 };
    /* Other kernels of the module have run, but none has used the heap. */
    REQUIRE(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, HEAP_BYTES));
    CHECK_EQUAL(run("churn", 2, THREADS, 6, CUDA_SUCCESS), 0);
    CHECK_EQUAL(run("churn_aligned", 1, THREADS, 6, CUDA_SUCCESS), 0);
    CHECK_EQUAL(run("exhaust", 1, 1, SMALL - HEADER_BYTES, CUDA_SUCCESS), HEAP_BYTES / SMALL);
    CHECK_EQUAL(run("exhaust", 1, 1, LARGE - HEADER_BYTES, CUDA_SUCCESS), HEAP_BYTES / LARGE);
    CHECK_EQUAL(run("exhaust", 1, 1, HEAP_BYTES - HEADER_BYTES, CUDA_SUCCESS), 1);
    CHECK_EQUAL(run("exhaust", 1, 1, HEAP_BYTES - 1, CUDA_SUCCESS), 0);
    CHECK_EQUAL(run("exhaust", 1, 1, -1, CUDA_SUCCESS), 0);
    CHECK_EQUAL(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 2 * HEAP_BYTES), CUDA_ERROR_INVALID_VALUE);
}

static void test_assert(void)
{
    run("fail_in_thread", 1, THREADS, THREADS, CUDA_SUCCESS);
    CHECK_EQUAL(strlen(output), 0);
    run("fail_in_thread", 1, THREADS, 37, CUDA_ERROR_ASSERT);
    CHECK_CONTAINS(output, "last words\nchecks.cu:100: void fail_in_thread(int, int *): block: [0,0,0], "
                           "thread: [37,0,0] Assertion `threadIdx.x != thread` failed.\n");
    CHECK_EQUAL(cuCtxSynchronize(), CUDA_ERROR_ASSERT);
}

int main(int count, char **arguments)
{
    capture_log();
    use_primary_context();
    REQUIRE(cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, RING_BYTES));
    REQUIRE(cuModuleLoad(&module, arguments[count - 1]));
    CHECK_EQUAL(run("recurse", 1, 1, 10, CUDA_SUCCESS), 55);
    test_printf();
    test_malloc();
    test_assert();
    return check_summary();
}
