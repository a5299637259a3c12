/* Plain C that is built twice: by clang for the GPU, and for the host as the program that checks it. */
#include <stdint.h>

enum { THREADS = 96, RESULTS = 8, TABLE = 13 };

struct record {
    int8_t tag;
    uint16_t parts[5];
    double weight;
};

struct link {
    char before;
    const char *text;
};

static const struct link links[] = {{'a', "first"}, {'b', "the second"}};

__attribute__((noinline)) static struct record rotate(struct record record, unsigned by)
{
    struct record rotated = {(int8_t)-record.tag, {0}, record.weight / (by + 3)};
    for (unsigned index = 0; index < 5; index++)
        rotated.parts[index] = record.parts[(index + by) % 5];
    return rotated;
}

static uint64_t paths(unsigned steps)
{
    return steps < 2 ? 1 : paths(steps - 1) + 3 * paths(steps - 2);
}

static uint64_t mix(uint64_t value)
{
    return (uint64_t)((unsigned __int128)value * 0x9e3779b97f4a7c15 >> 64) ^ __builtin_bswap64(value);
}

static uint64_t count_bits(uint64_t value)
{
    return __builtin_popcountll(value) + 100 * __builtin_clzll(value | 1) + 10000 * __builtin_ctzll(value | 1ULL << 40);
}

static uint64_t interpret(uint64_t program)
{
    int16_t small = 7;
    for (; program; program >>= 3) {
        switch (program & 7) {
        case 0: small = (int16_t)(small * 31); break;
        case 1: small = (int16_t)(small / -3); break;
        case 2: small = (int16_t)(small >> 2); continue;
        case 4: small = (int16_t)((uint8_t)small % 11); break;
        case 6: small = (int16_t)(small ^ 0x5a5a); break;
        default: small = (int16_t)(small + (int8_t)program);
        }
        small = (int16_t)(small - 1000);
    }
    return small;
}

static void compute(unsigned thread, uint64_t *results)
{
    static uint64_t (*const volatile functions[])(uint64_t) = {mix, count_bits, interpret};
    uint64_t seed = mix(thread * 0x100000001b3 + 1), table[TABLE];
    for (unsigned index = 0; index < TABLE; index++)
        table[index] = seed = mix(seed + index);
    struct record record = rotate((struct record){(int8_t)seed, {1, 2, (uint16_t)seed, 4, 5}, (double)seed}, thread);

    results[0] = functions[thread % 3](seed);
    results[1] = table[seed % TABLE] / (table[thread % TABLE] >> thread % 60 | 1);
    results[2] = (int64_t)seed % ((int64_t)thread * 77777 - 1000001);
    results[3] = record.tag * record.parts[thread % 5];
    results[4] = (uint64_t)record.weight;
    results[5] = paths(thread % 9);
    results[6] = links[thread & 1].text[thread % 5] + links[thread & 1].before;
    results[7] = (int64_t)((float)(int32_t)seed / (float)(thread + 1));
}

#ifdef __NVPTX__

void each_thread(uint64_t *results);
void each_thread(uint64_t *results)
{
    unsigned thread = __nvvm_read_ptx_sreg_tid_x();
    compute(thread, results + thread * RESULTS);
}

/* C has no word for a kernel. */
__asm__(".extern .func each_thread(.param .b64 results);\n"
        ".visible .entry kernel(.param .b64 results)\n"
        "{ .reg .b64 pointer; ld.param.b64 pointer, [results]; call each_thread, (pointer); }\n");

#else

#include "tests/support/kernels.h"

int main(int count, char **arguments)
{
    static uint64_t got[THREADS][RESULTS], wanted[RESULTS];
    if (!CHECK_EQUAL(count, 2))
        return check_summary();
    use_primary_context();
    CUmodule module;
    REQUIRE(cuModuleLoad(&module, arguments[1]));
    CUdeviceptr results = new_device_memory(sizeof got);
    REQUIRE(cuLaunchKernel(function_in(module, "kernel"), 1, 1, 1, THREADS, 1, 1, 0, NULL, (void *[]){&results}, NULL));
    REQUIRE(cuMemcpyDtoH(got, results, sizeof got));
    for (unsigned thread = 0; thread < THREADS; thread++) {
        compute(thread, wanted);
        for (unsigned index = 0; index < RESULTS; index++)
            CHECK_EQUAL(got[thread][index], wanted[index]);
    }
    return check_summary();
}

#endif
