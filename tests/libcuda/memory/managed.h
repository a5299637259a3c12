/* What the tests of managed memory share. */
#pragma once

#include "tests/support/kernels.h"
#include "util/userfault.h"

#include <stdatomic.h>

enum {
    CHUNK_BYTES = 2 << 20,
    CHUNKS = 4,
    BYTES = CHUNKS * CHUNK_BYTES,
    PROBES = 32,
    PROBE_WORDS = BYTES / PROBES / sizeof(uint32_t),
    SPIN_MS = 1900, /* at most, on a real GPU; a loaded machine may set MANAGED_SPIN_MS */
    POLL_US = 1000,
    POLLS = 60000,
};

/* It sets a pinned word, waits until word 0 is set, and then sets word 1 to word 0 plus word 2. */
#define ANSWER_PTX(name, poll)                                                                                        \
    ".visible .entry " name "(.param .u64 words, .param .u64 started, .param .u64 limit) {\n"                         \
    "  .reg .pred %p; .reg .u32 %v, %w; .reg .u64 %a, %now, %end;\n"                                                  \
    "  ld.param.u64 %a, [started]; st.volatile.global.u32 [%a], 1;\n"                                                 \
    "  ld.param.u64 %a, [words]; ld.param.u64 %end, [limit]; mov.u64 %now, %globaltimer; add.u64 %end, %end, %now;\n" \
    "spin:\n"                                                                                                         \
    "  membar.sys; nanosleep.u32 100000; " poll "; mov.u64 %now, %globaltimer;\n"                                     \
    "  setp.eq.u32 %p, %v, 0; setp.lt.and.u64 %p, %now, %end, %p; @%p bra spin;\n"                                    \
    "  membar.sys; ld.relaxed.gpu.global.u32 %w, [%a+8]; add.u32 %v, %v, %w; st.volatile.global.u32 [%a+4], %v;\n"    \
    "  ret;\n}\n"

/* `add` adds one to each probe. The driver does not take `answer` for a listener, so the host needs windows to ask it.
 */
static const char managed_ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry add(.param .u64 words, .param .u32 stride) {\n"
    "  .reg .u32 %t, %s; .reg .u64 %a;\n"
    "  ld.param.u64 %a, [words]; ld.param.u32 %s, [stride]; mov.u32 %t, %tid.x; mad.wide.u32 %a, %t, %s, %a;\n"
    "  red.global.add.u32 [%a], 1; ret;\n}\n"
    ".visible .entry add_behind(.param .u64 pointer, .param .u32 stride) {\n"
    "  .reg .u32 %t, %s; .reg .u64 %a;\n"
    "  ld.param.u64 %a, [pointer]; ld.global.u64 %a, [%a];\n"
    "  ld.param.u32 %s, [stride]; mov.u32 %t, %tid.x; mad.wide.u32 %a, %t, %s, %a;\n"
    "  red.global.add.u32 [%a], 1; ret;\n}\n" ANSWER_PTX("answer", "ld.relaxed.gpu.global.u32 %v, [%a]")
        ANSWER_PTX("listen", "ld.volatile.global.u32 %v, [%a]")
            ANSWER_PTX("listen_by_acquire", "ld.acquire.sys.u32 %v, [%a]")
                ANSWER_PTX("listen_by_atomic", "atom.sys.global.cas.b32 %v, [%a], 7, 7");

static CUmodule module;
static bool can_move; /* as far as the system goes */

static inline void start_managed_test(void)
{
    int fd;
    can_move = !userfault_open(&fd);
    if (can_move)
        close(fd);
    printf("managed memory %s here\n", can_move ? "can move" : "stays on the host");
    fflush(stdout);
    capture_log();
    use_primary_context();
    module = load_module(managed_ptx);
}

static inline void launch_probes(const char *name, const volatile void *address, CUstream stream)
{
    unsigned stride = PROBE_WORDS * sizeof(uint32_t);
    REQUIRE(cuLaunchKernel(function_in(module, name), 1, 1, 1, PROBES, 1, 1, 0, stream, (void *[]){&address, &stride},
                           NULL));
}

static inline void add(const volatile uint32_t *words, CUstream stream)
{
    launch_probes("add", words, stream);
}

static inline void add_and_wait(const volatile uint32_t *words)
{
    add(words, NULL);
    REQUIRE(cuCtxSynchronize());
}

static inline void prefetch_to(const volatile uint32_t *words, size_t bytes, CUmemLocationType type)
{
    REQUIRE(cuMemPrefetchAsync((uintptr_t)words, bytes, (CUmemLocation){type}, 0, NULL));
}

/* Whether Linux would report a touch to a userfaultfd. Asking is no touch. */
static inline bool is_trapped(const volatile void *address)
{
    char line[256];
    uintptr_t low, high;
    bool is_there = false, has_trap = false;
    FILE *maps = fopen("/proc/self/smaps", "re");
    while (maps && fgets(line, sizeof line, maps)) {
        if (sscanf(line, "%lx-%lx ", &low, &high) == 2)
            is_there = low <= (uintptr_t)address && (uintptr_t)address < high;
        else if (is_there && !strncmp(line, "VmFlags:", strlen("VmFlags:")))
            has_trap = strstr(line, " um");
    }
    if (CHECK(maps))
        fclose(maps);
    return has_trap;
}

static inline unsigned chunks_away(const volatile uint32_t *words)
{
    unsigned count = 0;
    for (size_t chunk = 0; chunk < CHUNKS; chunk++)
        count += is_trapped((const volatile char *)words + chunk * CHUNK_BYTES);
    return count;
}

#define CHECK_AWAY(words, count) CHECK_EQUAL(chunks_away(words), can_move ? (count) : 0)

/* Each has another size, so that the driver has learned nothing about it from those before. */
static inline volatile uint32_t *new_managed(unsigned flags)
{
    static size_t extra_bytes;
    CUdeviceptr address;
    REQUIRE(cuMemAllocManaged(&address, BYTES + extra_bytes, flags));
    extra_bytes += CHUNK_BYTES;
    return memset((void *)address, 0, BYTES);
}

static inline volatile uint32_t *new_managed_away(void)
{
    volatile uint32_t *words = new_managed(CU_MEM_ATTACH_GLOBAL);
    REQUIRE(cuCtxSynchronize());
    prefetch_to(words, BYTES, CU_MEM_LOCATION_TYPE_DEVICE);
    add_and_wait(words);
    CHECK_AWAY(words, CHUNKS);
    return words;
}

static inline bool probes_hold(const volatile uint32_t *words, uint32_t value)
{
    unsigned wrong = 0;
    for (size_t probe = 0; probe < PROBES; probe++)
        wrong += words[probe * PROBE_WORDS] != value;
    return !wrong;
}

static inline void check_and_free(const volatile uint32_t *words, uint32_t value)
{
    CHECK(probes_hold(words, value));
    REQUIRE(cuMemFree((uintptr_t)words));
}

static inline bool await_word(const volatile uint32_t *word)
{
    for (unsigned poll = 0; !*word && poll < POLLS; poll++)
        usleep(POLL_US);
    return *word;
}

enum { QUESTION, ANSWER, ADDEND };

static volatile uint32_t *started;

static inline uint64_t spin_ms(void)
{
    return getenv("MANAGED_SPIN_MS") ? strtoull(getenv("MANAGED_SPIN_MS"), NULL, 10) : SPIN_MS;
}

static inline void launch_answer(const char *name, const volatile uint32_t *words, uint64_t limit_ms, CUstream stream)
{
    uint64_t limit_ns = limit_ms * 1000000;
    started = started ?: pinned_words(1);
    *started = 0;
    REQUIRE(cuLaunchKernel(function_in(module, name), 1, 1, 1, 1, 1, 1, 0, stream,
                           (void *[]){&words, &started, &limit_ns}, NULL));
}

/* Returns when the kernel runs. */
static inline void start_answering(const volatile uint32_t *words, CUstream stream)
{
    launch_answer("answer", words, spin_ms(), stream);
    CHECK(await_word(started));
}

static inline void ask(volatile uint32_t *words, uint32_t question)
{
    atomic_thread_fence(memory_order_seq_cst);
    words[QUESTION] = question;
    atomic_thread_fence(memory_order_seq_cst);
}
