/* Runs the cases of a manifest on the CUDA driver API. See README.md. */
#include <cuda.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    POISON = 0xee,
    GUARD = 4096,        /* poisoned bytes on each side of the output */
    SMALL_VALUES = 4096, /* most raw values a small case may record */
    PERF_VALUES = 256,   /* raw values sampled from a perf case */
    RECORD_RUNS = 3,
    WARMUP_RUNS = 5,
    TIMED_RUNS = 21,
    EDGES = 24,
    INPUT_THREADS = 16,
    PATH_BYTES = 4096,
};

typedef struct {
    const char *name;
    int bits, fraction, lanes; /* fraction is 0 for integers */
} Type;

static const Type types[] = {
    {"u8", 8, 0, 1},    {"u16", 16, 0, 1},    {"u32", 32, 0, 1},    {"u64", 64, 0, 1},  {"f16", 16, 10, 1},
    {"bf16", 16, 7, 1}, {"f16x2", 16, 10, 2}, {"bf16x2", 16, 7, 2}, {"f32", 32, 23, 1}, {"f64", 64, 52, 1},
};

typedef struct {
    char file[64], kernel[64], set[8];
    const char *path; /* the module, as named on the command line */
    bool perf;
    unsigned grid[3], block[3], shared, n;
    const Type *in, *out;
    size_t in_count, out_count; /* in scalars: an x2 element counts twice */
    enum { BITS, EDGE, RANGE } fill;
    double low, high, step;
    enum { EXACT, ULP, RELATIVE } compare;
    double tolerance, floor;
} Case;

static enum { RECORD, CHECK, TIME } mode;
static const char *expected_dir, *dump_dir, *only;
static bool with_perf;
static unsigned timeout_s = 120;
static Case *cases;
static size_t case_count;

/* Shared between the supervisor and its worker process. */
static struct {
    size_t next, passed, unfit;
    enum { STARTING, LOADING, RUNNING, STOPPED } stage;
} * progress;

__attribute__((noreturn, format(printf, 1, 2))) static void die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    exit(2);
}

static void *resize(void *p, size_t bytes)
{
    p = realloc(p, bytes);
    if (!p)
        die("out of memory");
    return p;
}

__attribute__((format(printf, 2, 3))) static bool fail(const Case *c, const char *format, ...)
{
    FILE *to = mode == TIME ? stderr : stdout;
    va_list args;
    va_start(args, format);
    fprintf(to, "FAIL %s %s%s: ", c->path, c->kernel, c->perf ? " (perf)" : "");
    vfprintf(to, format, args);
    va_end(args);
    fputc('\n', to);
    return false;
}

/* ---- Values ---- */

static uint64_t sign_bit(const Type *t)
{
    return 1ull << (t->bits - 1);
}
static uint64_t infinity(const Type *t)
{
    return sign_bit(t) - (1ull << t->fraction);
}
static int bias(const Type *t)
{
    return (int)(infinity(t) >> t->fraction) / 2;
}
static uint64_t magnitude(const Type *t, uint64_t v)
{
    return v & (sign_bit(t) - 1);
}
static bool is_nan(const Type *t, uint64_t v)
{
    return t->fraction && magnitude(t, v) > infinity(t);
}

static uint64_t element(const Type *t, const uint8_t *data, size_t i)
{
    uint64_t v = 0;
    if (t->bits == 32) /* most are, and a fixed size is much quicker */
        memcpy(&v, data + i * sizeof(uint32_t), sizeof(uint32_t));
    else
        memcpy(&v, data + i * (t->bits / 8), t->bits / 8);
    return v;
}

/* Rounds toward zero and flushes tiny values. x must be in range. */
static uint64_t encode(const Type *t, double x)
{
    if (!t->fraction)
        return (uint64_t)(int64_t)floor(x);
    uint64_t d;
    memcpy(&d, &x, sizeof d);
    int exponent = (int)(d >> 52 & 0x7ff) - 1023 + bias(t);
    if (exponent <= 0)
        return 0;
    return (x < 0 ? sign_bit(t) : 0) | (uint64_t)exponent << t->fraction | d << 12 >> (64 - t->fraction);
}

static double decode(const Type *t, uint64_t v)
{
    uint64_t m = magnitude(t, v), one = 1ull << t->fraction;
    int exponent = (int)(m >> t->fraction), scale = bias(t) + t->fraction;
    double x = m > infinity(t)    ? NAN
               : m == infinity(t) ? INFINITY
               : exponent         ? ldexp((double)(m % one + one), exponent - scale)
                                  : ldexp((double)m, 1 - scale);
    return v & sign_bit(t) ? -x : x;
}

static uint64_t mix(uint64_t x)
{
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static uint64_t edge_value(const Type *t, unsigned k)
{
    uint64_t sign = sign_bit(t);
    if (!t->fraction) {
        uint64_t w = t->bits, half = 1ull << w / 2;
        uint64_t v[EDGES] = {0,
                             1,
                             -1,
                             2,
                             -2,
                             3,
                             7,
                             0x7f,
                             0x80,
                             0xff,
                             w - 1,
                             w,
                             w + 1,
                             half - 1,
                             half,
                             half / 2,
                             -half,
                             sign,
                             sign - 1,
                             sign + 1,
                             sign / 2,
                             0x1000001,
                             0x5555555555555555,
                             -0x81};
        return v[k];
    }
    uint64_t inf = infinity(t), normal = 1ull << t->fraction, one = encode(t, 1);
    uint64_t big = encode(t, bias(t) > 63 ? 0x1p31 : 0x1p15), huge = encode(t, bias(t) > 63 ? 0x1p63 : 0x1p11);
    uint64_t v[EDGES] = {0,   sign,       one,     sign | one,       one + 1,           one - 1,
                         1,   sign | 1,   normal,  normal - 1,       sign | normal / 2, encode(t, 0.5),
                         inf, sign | inf, inf - 1, sign | (inf - 1), inf | normal / 2,  sign | inf | 1,
                         big, sign | big, huge,    encode(t, -1.5),  encode(t, 2.5),    encode(t, 255.5)};
    return v[k];
}

/* An edge input is three equal operand arrays. The first two start with every pair of edge values
 * (with each value once, if short). The rest is random, with small magnitudes made common. */
static uint64_t edge_input(const Case *c, size_t i, uint64_t random)
{
    const Type *t = c->in;
    size_t length = c->in_count / 3, operand = i / length, j = i % length;
    uint64_t pick = mix(random);
    if (operand == 0 && j < (length > EDGES * EDGES ? EDGES * EDGES : EDGES))
        return edge_value(t, j % EDGES);
    if (operand == 1 && length > EDGES * EDGES && j < EDGES * EDGES)
        return edge_value(t, j / EDGES);
    if (pick % 8 == 0)
        return edge_value(t, (pick >> 8) % EDGES);
    if (pick % 8 < 3)
        return random;
    if (!t->fraction)
        return (uint64_t)((int64_t)random >> (63 - (pick >> 8) % t->bits));
    uint64_t exponent = bias(t) - 6 + (pick >> 8) % (pick % 8 == 3 && bias(t) > 63 ? 72 : 16);
    return (random & ~infinity(t)) | exponent << t->fraction;
}

/* The elements of an input that one thread makes. */
typedef struct {
    const Case *c;
    uint8_t *data;
    size_t first, end;
    pthread_t thread;
} Share;

static void *fill_share(void *argument)
{
    const Share *share = argument;
    const Case *c = share->c;
    size_t size = c->in->bits / 8;
    uint64_t seed = 0;
    for (const char *p = c->kernel; *p; p++)
        seed = mix(seed ^ (uint8_t)*p);
    for (size_t i = share->first; i < share->end; i++) {
        uint64_t v = mix(seed + i * 0x9e3779b97f4a7c15);
        if (c->fill == EDGE)
            v = edge_input(c, i, v);
        if (c->fill == RANGE) {
            double offset = (double)(v >> 11) * 0x1p-53 * (c->high - c->low);
            v = encode(c->in, c->low + (c->step ? floor(offset / c->step) * c->step : offset));
        }
        memcpy(share->data + i * size, &v, size);
    }
    return NULL;
}

static void make_input(const Case *c, uint8_t *data)
{
    Share shares[INPUT_THREADS];
    size_t count = c->perf ? INPUT_THREADS : 1;
    for (size_t k = 0; k < count; k++) {
        shares[k] = (Share){c, data, c->in_count * k / count, c->in_count * (k + 1) / count};
        if (k && pthread_create(&shares[k].thread, NULL, fill_share, &shares[k]))
            die("cannot start a thread");
    }
    fill_share(&shares[0]);
    for (size_t k = 1; k < count; k++)
        pthread_join(shares[k].thread, NULL);
}

static uint64_t hash_output(const Case *c, const uint8_t *data)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < c->out_count; i++) {
        uint64_t v = element(c->out, data, i);
        hash = mix(hash ^ (is_nan(c->out, v) ? sign_bit(c->out) - 1 : v));
    }
    return hash;
}

static bool close_enough(const Case *c, uint64_t got, uint64_t want)
{
    const Type *t = c->out;
    if (is_nan(t, got) || is_nan(t, want))
        return is_nan(t, got) && is_nan(t, want);
    uint64_t a = magnitude(t, got), b = magnitude(t, want);
    if (a == infinity(t) || b == infinity(t))
        return got == want;
    if (c->compare == ULP)
        return ((got ^ want) & sign_bit(t) ? a + b : a > b ? a - b : b - a) <= c->tolerance;
    return fabs(decode(t, got) - decode(t, want)) <= c->tolerance * fabs(decode(t, want)) + c->floor;
}

/* ---- Recorded results: one file per module, one line per case ---- */

static size_t value_count(const Case *c)
{
    return c->compare == EXACT ? 1 : c->perf && c->out_count > PERF_VALUES ? PERF_VALUES : c->out_count;
}

static size_t value_index(const Case *c, size_t k)
{
    size_t stride = c->out_count / value_count(c);
    return k * stride + mix(k) % stride;
}

static FILE *open_expected(const Case *c, const char *how)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s.txt", expected_dir, c->file);
    return fopen(path, how);
}

static bool record_output(const Case *c, const uint8_t *data)
{
    FILE *f = open_expected(c, "a");
    if (!f)
        return fail(c, "cannot write to %s", expected_dir);
    fprintf(f, "%s %s", c->kernel, c->set);
    if (c->compare == EXACT)
        fprintf(f, " %016" PRIx64, hash_output(c, data));
    else
        for (size_t k = 0; k < value_count(c); k++)
            fprintf(f, " %" PRIx64, element(c->out, data, value_index(c, k)));
    fputc('\n', f);
    return fclose(f) == 0 || fail(c, "cannot write to %s", expected_dir);
}

static bool read_expected(const Case *c, uint64_t *want)
{
    FILE *f = open_expected(c, "r");
    if (!f)
        return false;
    char kernel[64], set[8];
    size_t k = 0;
    while (fscanf(f, "%63s %7s", kernel, set) == 2) {
        if (!strcmp(kernel, c->kernel) && !strcmp(set, c->set)) {
            while (k < value_count(c) && fgetc(f) == ' ' && fscanf(f, "%" SCNx64, &want[k]) == 1)
                k++;
            break;
        }
        if (fscanf(f, "%*[^\n]") == EOF)
            break;
    }
    bool complete = k == value_count(c) && fgetc(f) == '\n';
    fclose(f);
    return complete;
}

static bool check_output(const Case *c, const uint8_t *data)
{
    uint64_t want[SMALL_VALUES];
    if (!read_expected(c, want))
        return fail(c, "no matching record in %s/%s.txt", expected_dir, c->file);
    if (c->compare == EXACT) {
        uint64_t got = hash_output(c, data);
        return got == want[0] || fail(c, "hash is %016" PRIx64 ", expected %016" PRIx64, got, want[0]);
    }
    for (size_t k = 0; k < value_count(c); k++) {
        size_t i = value_index(c, k);
        uint64_t got = element(c->out, data, i);
        if (!close_enough(c, got, want[k]))
            return fail(c, "element %zu is %.17g (%#" PRIx64 "), expected %.17g (%#" PRIx64 ")", i, decode(c->out, got),
                        got, decode(c->out, want[k]), want[k]);
    }
    return true;
}

static void dump(const Case *c, const char *suffix, const void *data, size_t bytes)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s.%s.%s.%s", dump_dir, c->file, c->kernel, c->set, suffix);
    FILE *f = fopen(path, "wb");
    if (!f || fwrite(data, 1, bytes, f) != bytes || fclose(f))
        die("cannot write %s", path);
}

/* ---- The worker ---- */

static const char *error_name(CUresult error)
{
    const char *name;
    return cuGetErrorName(error, &name) == CUDA_SUCCESS ? name : "unknown error";
}

/* A failed call may leave the context unusable, so it ends the worker along with the case. */
static void require(CUresult error, const char *call)
{
    if (error == CUDA_SUCCESS)
        return;
    if (progress->stage == STARTING)
        die("%s: %s", call, error_name(error));
    fail(&cases[progress->next++], "%.*s: %s", (int)strcspn(call, "("), call, error_name(error));
    progress->stage = STOPPED;
    exit(1);
}
#define CU(call) require(call, #call)

static double now_ms(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static void launch(const Case *c, CUfunction function, CUdeviceptr in, CUdeviceptr out)
{
    unsigned n = c->n;
    uint64_t extra[8]; /* a fourth parameter, for the kernels that declare one */
    for (int i = 0; i < 8; i++)
        extra[i] = mix(i);
    void *params[] = {&in, &out, &n, extra};
    CU(cuLaunchKernel(function, c->grid[0], c->grid[1], c->grid[2], c->block[0], c->block[1], c->block[2], c->shared,
                      NULL, params, NULL));
}

static int by_value(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static float median_ms(const Case *c, CUfunction function, CUdeviceptr in, CUdeviceptr out)
{
    CUevent events[TIMED_RUNS + 1];
    float ms[TIMED_RUNS];
    for (int i = 0; i <= TIMED_RUNS; i++)
        CU(cuEventCreate(&events[i], CU_EVENT_DEFAULT));
    for (int i = -WARMUP_RUNS; i <= TIMED_RUNS; i++) {
        if (i >= 0)
            CU(cuEventRecord(events[i], NULL));
        if (i < TIMED_RUNS)
            launch(c, function, in, out);
    }
    CU(cuCtxSynchronize());
    for (int i = 0; i < TIMED_RUNS; i++)
        CU(cuEventElapsedTime(&ms[i], events[i], events[i + 1]));
    for (int i = 0; i <= TIMED_RUNS; i++)
        CU(cuEventDestroy(events[i]));
    qsort(ms, TIMED_RUNS, sizeof *ms, by_value);
    return ms[TIMED_RUNS / 2];
}

static bool all_poison(const uint8_t *p, size_t bytes)
{
    return p[0] == POISON && !memcmp(p, p + 1, bytes - 1);
}

/* The cases share it, since fresh pages would take most of a large one's time. */
static uint8_t *host_memory(size_t bytes)
{
    static uint8_t *memory;
    static size_t capacity;
    if (bytes > capacity)
        memory = resize(memory, capacity = bytes);
    return memory;
}

static bool run_case(const Case *c, CUmodule module, double load_ms)
{
    CUfunction function;
    double start = now_ms();
    CU(cuModuleGetFunction(&function, module, c->kernel));
    load_ms += now_ms() - start; /* a lazy driver loads the code only now */
    if (c->shared > 48 * 1024)
        CU(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, c->shared));

    size_t in_bytes = c->in_count * c->in->bits / 8, out_bytes = c->out_count * c->out->bits / 8;
    size_t guarded_bytes = GUARD + out_bytes + GUARD;
    uint8_t *input = host_memory(in_bytes + guarded_bytes), *guarded = input + in_bytes, *output = guarded + GUARD;
    make_input(c, input);
    CUdeviceptr in, out;
    CU(cuMemAlloc(&in, in_bytes));
    CU(cuMemAlloc(&out, guarded_bytes));
    CU(cuMemcpyHtoD(in, input, in_bytes));

    bool ok = true;
    uint64_t first_hash = 0;
    for (int run = 0; ok && run < (mode == RECORD ? RECORD_RUNS : 1); run++) {
        CU(cuMemsetD8(out, POISON, guarded_bytes));
        launch(c, function, in, out + GUARD);
        CU(cuCtxSynchronize());
        CU(cuMemcpyDtoH(guarded, out, guarded_bytes));
        if (!all_poison(guarded, GUARD) || !all_poison(output + out_bytes, GUARD))
            ok = fail(c, "wrote out of bounds");
        else if (all_poison(output, out_bytes))
            ok = fail(c, "wrote nothing");
        else if (mode == RECORD && run == 0)
            first_hash = hash_output(c, output);
        else if (mode == RECORD && hash_output(c, output) != first_hash)
            ok = fail(c, "output differs between runs");
    }
    if (dump_dir) {
        dump(c, "in", input, in_bytes);
        dump(c, "out", output, out_bytes);
    }
    ok = ok && (mode == RECORD ? record_output(c, output) : check_output(c, output));
    if (mode == TIME)
        printf("%s\t%s\t%.4f\t%.3f\t%s\n", c->file, c->kernel, median_ms(c, function, in, out + GUARD), load_ms,
               ok ? "ok" : "wrong");
    CU(cuMemFree(in));
    CU(cuMemFree(out));
    return ok;
}

static void fail_module(const char *why)
{
    const char *path = cases[progress->next].path;
    while (progress->next < case_count && cases[progress->next].path == path)
        fail(&cases[progress->next++], "module did not load: %s", why);
}

/* Returns the contents with a NUL appended, as PTX needs, or NULL. */
static char *read_file(const char *path)
{
    struct stat info;
    FILE *f = stat(path, &info) || !S_ISREG(info.st_mode) ? NULL : fopen(path, "rb");
    if (!f)
        return NULL;
    char *data = resize(NULL, info.st_size + 1);
    data[fread(data, 1, info.st_size, f)] = 0;
    fclose(f);
    return data;
}

static bool fits_gpu(const Case *c)
{
    int most_shared;
    CU(cuDeviceGetAttribute(&most_shared, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
    if (c->shared > (unsigned)most_shared)
        printf("SKIP %s: it needs %u bytes of shared memory, and the GPU has %d\n", c->kernel, c->shared, most_shared);
    return c->shared <= (unsigned)most_shared;
}

static void run_module(const char *path)
{
    progress->stage = LOADING;
    alarm(timeout_s);
    CUmodule module;
    char *image = read_file(path);
    double start = now_ms();
    CUresult error = image ? cuModuleLoadData(&module, image) : CUDA_ERROR_FILE_NOT_FOUND;
    double load_ms = now_ms() - start;
    free(image);
    if (error != CUDA_SUCCESS) {
        fail_module(error_name(error));
        return;
    }
    progress->stage = RUNNING;
    for (; progress->next < case_count && cases[progress->next].path == path; progress->next++) {
        alarm(timeout_s);
        if (fits_gpu(&cases[progress->next]))
            progress->passed += run_case(&cases[progress->next], module, load_ms);
        else
            progress->unfit++;
    }
    progress->stage = STOPPED;
    cuModuleUnload(module);
}

static void work(void)
{
    CUdevice device;
    CUcontext context;
    alarm(timeout_s);
    CU(cuInit(0));
    CU(cuDeviceGet(&device, 0));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));
    while (progress->next < case_count)
        run_module(cases[progress->next].path);
    progress->stage = STOPPED;
    exit(0);
}

/* Starts a new worker after each fault, crash or timeout, so that the run goes on. */
static void supervise(void)
{
    while (progress->next < case_count) {
        progress->stage = STARTING;
        int status;
        pid_t pid = fork();
        if (pid == 0)
            work();
        if (pid < 0 || waitpid(pid, &status, 0) < 0)
            die("cannot start a worker");
        const char *why = !WIFSIGNALED(status)          ? "worker exited"
                          : WTERMSIG(status) == SIGALRM ? "timed out"
                                                        : strsignal(WTERMSIG(status));
        if (progress->stage == STARTING) {
            fprintf(stderr, "the driver did not start: %s\n", why);
            return;
        }
        if (progress->stage == LOADING)
            fail_module(why);
        if (progress->stage == RUNNING)
            fail(&cases[progress->next++], "%s", why);
    }
}

/* ---- The manifest ---- */

/* Parses a sum of products, such as 2*64*64+64. */
static bool parse_size(const char *s, size_t *size)
{
    char *end;
    size_t product = 1;
    for (*size = 0;; s = end + 1) {
        product *= strtoull(s, &end, 10);
        if (end == s)
            return false;
        if (*end == '*')
            continue;
        *size += product;
        product = 1;
        if (*end != '+')
            return *end == 0;
    }
}

static bool parse_shape(const char *s, unsigned shape[3])
{
    shape[1] = shape[2] = 1;
    return !s[strspn(s, "0123456789x")] && sscanf(s, "%ux%ux%u", &shape[0], &shape[1], &shape[2]) >= 1;
}

static bool parse_buffer(const char *name, const char *size, const Type **type, size_t *count)
{
    for (*type = types; *type < types + sizeof types / sizeof *types; ++*type)
        if (!strcmp((*type)->name, name))
            return parse_size(size, count) && (*count *= (*type)->lanes);
    return false;
}

static bool parse_case(const char *line, Case *c)
{
    char grid[32], block[32], shared[32], n[32], in[8], in_count[64], fill[64], out[8], out_count[64], compare[64];
    size_t shared_bytes, n_value;
    if (sscanf(line, "%63s %63s %7s %31s %31s %31s %31s %7s %63s %63s %7s %63s %63s", c->file, c->kernel, c->set, grid,
               block, shared, n, in, in_count, fill, out, out_count, compare) != 13 ||
        !parse_shape(grid, c->grid) || !parse_shape(block, c->block) || !parse_size(shared, &shared_bytes) ||
        !parse_size(n, &n_value) || !parse_buffer(in, in_count, &c->in, &c->in_count) ||
        !parse_buffer(out, out_count, &c->out, &c->out_count))
        return false;
    c->shared = shared_bytes;
    c->n = n_value;
    c->perf = !strcmp(c->set, "perf");

    if (!strcmp(fill, "bits"))
        c->fill = BITS;
    else if (!strcmp(fill, "edge") && c->in_count % 3 == 0)
        c->fill = EDGE;
    else if (sscanf(fill, "%lf:%lf:%lf", &c->low, &c->high, &c->step) >= 2)
        c->fill = RANGE;
    else
        return false;

    if (!strcmp(compare, "exact"))
        c->compare = EXACT;
    else if (sscanf(compare, "ulp:%lf", &c->tolerance) == 1)
        c->compare = ULP;
    else if (sscanf(compare, "rel:%lf:%lf", &c->tolerance, &c->floor) >= 1)
        c->compare = RELATIVE;
    else
        return false;
    return (c->perf || !strcmp(c->set, "small")) && (c->compare == EXACT || c->out->fraction) &&
           value_count(c) <= SMALL_VALUES;
}

static bool selected(const Case *c)
{
    if (only && !strstr(c->kernel, only))
        return false;
    return mode == TIME ? c->perf : mode == RECORD || with_perf || !c->perf;
}

static void add_cases(const char *manifest, const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    size_t length = strcspn(name, "."), listed = 0;
    FILE *f = fopen(manifest, "r");
    if (!f)
        die("cannot read %s", manifest);
    char line[1024];
    for (int number = 1; fgets(line, sizeof line, f); number++) {
        Case c = {.path = path};
        if (line[0] == '#' || line[0] == '\n')
            continue;
        if (!parse_case(line, &c))
            die("%s:%d: bad case", manifest, number);
        if (strlen(c.file) != length || strncmp(c.file, name, length) != 0)
            continue;
        listed++;
        if (!selected(&c))
            continue;
        cases = resize(cases, (case_count + 1) * sizeof *cases);
        cases[case_count++] = c;
    }
    fclose(f);
    if (!listed)
        die("%s lists no case for %s", manifest, path);
}

static void usage(void)
{
    die("usage: harness record|check|time [OPTION...] MANIFEST EXPECTED_DIR MODULE...\n"
        "  --perf        check the perf cases too\n"
        "  --only TEXT   check or time only the kernels whose name contains TEXT\n"
        "  --dump DIR    write each case's input and output bytes to DIR\n"
        "  --timeout S   seconds allowed per load or case (default 120, 0 for no limit)");
}

int main(int argc, char **argv)
{
    if (argc < 2)
        usage();
    if (!strcmp(argv[1], "record"))
        mode = RECORD;
    else if (!strcmp(argv[1], "check"))
        mode = CHECK;
    else if (!strcmp(argv[1], "time"))
        mode = TIME;
    else
        usage();
    int i = 2;
    for (; i + 1 < argc && argv[i][0] == '-'; i++) {
        if (!strcmp(argv[i], "--perf"))
            with_perf = true;
        else if (!strcmp(argv[i], "--only") && mode != RECORD)
            only = argv[++i];
        else if (!strcmp(argv[i], "--dump"))
            dump_dir = argv[++i];
        else if (strcmp(argv[i], "--timeout") != 0 || sscanf(argv[++i], "%u", &timeout_s) != 1)
            usage();
    }
    if (argc - i < 3)
        usage();
    expected_dir = argv[i + 1];
    for (int k = i + 2; k < argc; k++)
        add_cases(argv[i], argv[k]);
    if (!case_count)
        die("no case selected");

    if (dump_dir)
        mkdir(dump_dir, 0777);
    if (mode == RECORD)
        mkdir(expected_dir, 0777);
    for (size_t k = 0; mode == RECORD && k < case_count; k++) {
        FILE *f = open_expected(&cases[k], "w");
        if (!f || fclose(f))
            die("cannot write to %s", expected_dir);
    }
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED)
        die("out of memory");
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (mode == TIME)
        puts("file\tkernel\tkernel_ms\tload_ms\tresult");
    supervise();
    size_t failed = case_count - progress->passed - progress->unfit;
    fprintf(mode == TIME ? stderr : stdout, "%zu passed, %zu failed\n", progress->passed, failed);
    return failed != 0;
}
