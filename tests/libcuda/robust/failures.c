/* Fails each request to the kernel module, or each allocation, in turn: from start-up through a module load to a
 * launch. Each run is a fresh process. It must get an error code or the right result, leave nothing behind, and then
 * work. Under AddressSanitizer "nothing" includes the heap.
 *
 * Usage: failures requests|allocations job|tour|migration|nesting|green|network|profile [NUMBER] */
#include "tests/libcuda/robust/job.h"
#include "tests/softgpu/hooks.h"
#include "tests/support/check.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { NOT_REACHED = 100, FEWEST_FAILURES = 20, FEWEST_IN_MADE_CONTEXT = 5 };

/* ---- The allocator, which fails once on the thread that asks for it, or in one of the driver's workers ---- */

static _Atomic unsigned allocations_left;
static _Thread_local bool is_asking;
static const void *driver_base; /* set if its workers count */

#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

UNSANITIZED static bool fails_now(const void *caller)
{
    Dl_info place;
    unsigned left = allocations_left;
    if (!left || !(is_asking || (driver_base && dladdr(caller, &place) && place.dli_fbase == driver_base)))
        return false;
    while (left && !atomic_compare_exchange_weak(&allocations_left, &left, left - 1))
        continue;
    return left == 1;
}

#define FAILING(name, parameters, arguments)                                 \
    __attribute__((visibility("default"))) UNSANITIZED void *name parameters \
    {                                                                        \
        static __typeof__(&(name)) next;                                     \
        if (fails_now(__builtin_return_address(0))) {                        \
            errno = ENOMEM;                                                  \
            return NULL;                                                     \
        }                                                                    \
        if (!next)                                                           \
            next = dlsym(RTLD_NEXT, #name);                                  \
        return next arguments; /* NOLINT(bugprone-macro-parentheses) */      \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
FAILING(malloc, (size_t bytes), (bytes))
FAILING(calloc, (size_t count, size_t bytes), (count, bytes))
FAILING(realloc, (void *old, size_t bytes), (old, bytes))
FAILING(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* ---- The runs ---- */

static bool fails_allocations;
static CUresult (*program)(void);

/* What an undisturbed run leaves, which the driver keeps for the life of the process. Children share it. */
static struct softgpu_counts *kept;

static void prepare(void)
{
    if (program == job_migration)
        CHECK_EQUAL(job_prepare_migration(), CUDA_SUCCESS);
    if (program == job_network || program == job_profile)
        CHECK_EQUAL(job_prepare_network(), CUDA_SUCCESS);
    if (program == job_nesting)
        CHECK_EQUAL(job_prepare_nesting(NULL), CUDA_SUCCESS);
}

static int measure_kept(unsigned unused)
{
    (void)unused;
    prepare();
    CHECK_EQUAL(program(), CUDA_SUCCESS);
    *kept = counts();
    return checks_failed;
}

static int run_with_failure(unsigned number)
{
    checks_failed = 0;
    prepare();
    const uint64_t requests_before = counts().requests;
    is_asking = true;
    if (fails_allocations)
        allocations_left = number;
    else
        SOFTGPU(fail_at)(number);
    CUresult result = program();
    bool reached = fails_allocations ? !allocations_left : counts().requests - requests_before >= number;
    allocations_left = 0;
    SOFTGPU(fail_at)(0);
    CHECK(reached || result == CUDA_SUCCESS);
    CHECK(result != CUDA_ERROR_UNKNOWN);

    prepare();
    CHECK_EQUAL(program(), CUDA_SUCCESS);
    struct softgpu_counts left = counts();
    if (kept) {
        CHECK_EQUAL(left.descriptors, kept->descriptors);
        CHECK_EQUAL(left.objects, kept->objects);
        CHECK_EQUAL(left.cpu_mappings, kept->cpu_mappings);
        CHECK_EQUAL(left.gpu_mappings, kept->gpu_mappings);
    }
    CHECK_EQUAL(left.refusals + left.faults, 0);
    return checks_failed ? EXIT_FAILURE : reached ? EXIT_SUCCESS : NOT_REACHED;
}

int main(int count, char **arguments)
{
    fails_allocations = count > 1 && !strcmp(arguments[1], "allocations");
    const char *name = count > 2 ? arguments[2] : "job";
    static const struct {
        const char *name;
        CUresult (*run)(void);
    } programs[] = {{"job", job_run},         {"tour", job_tour},   {"migration", job_migration},
                    {"nesting", job_nesting}, {"green", job_green}, {"network", job_network},
                    {"profile", job_profile}};
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        if (!strcmp(name, programs[i].name))
            program = programs[i].run;
    Dl_info driver;
    if ((program == job_nesting || program == job_profile) && dladdr(dlsym(RTLD_NEXT, "cuInit"), &driver))
        driver_base = driver.dli_fbase;
    if (count > 3) /* one run, for a debugger; it has nothing to compare the counts with */
        return run_with_failure(strtoul(arguments[3], NULL, 10));
    kept = mmap(NULL, sizeof *kept, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!CHECK_EQUAL(in_child(measure_kept, 0), 0))
        return check_summary();
    unsigned number = 1;
    for (int status; (status = in_child(run_with_failure, number)) != NOT_REACHED && checks_failed < FEWEST_FAILURES;
         number++)
        if (!CHECK_EQUAL(status, EXIT_SUCCESS))
            fprintf(stderr, "  when number %u failed\n", number);
    printf("failed %u calls in turn\n", number - 1);
    bool had_context = program == job_migration || program == job_network || program == job_profile;
    CHECK(number > (had_context ? FEWEST_IN_MADE_CONTEXT : FEWEST_FAILURES));
    return check_summary();
}
