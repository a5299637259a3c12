/* Compressible memory holds what every kind of work puts there, whether that compresses well or not. */
#include "tests/support/kernels.h"
#include "tests/support/pools.h"

enum { BYTES = 4 << 20, WORDS = BYTES / sizeof(uint32_t), BLOCK_THREADS = 256, ROUNDS = 60 };

static const char add_ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                              ".entry add(.param .u64 words) {\n"
                              ".reg .u64 a; .reg .u32 i, b, t, v;\n"
                              "ld.param.u64 a, [words];\n"
                              "mov.u32 b, %ctaid.x; mov.u32 t, %tid.x; mad.lo.u32 i, b, 256, t;\n"
                              "mad.wide.u32 a, i, 4, a;\n"
                              "ld.global.u32 v, [a]; add.u32 v, v, 1; st.global.u32 [a], v;\n"
                              "}";

static unsigned compression_of(CUmemGenericAllocationHandle handle)
{
    CUmemAllocationProp properties;
    REQUIRE(cuMemGetAllocationPropertiesFromHandle(&properties, handle));
    return properties.allocFlags.compressionType;
}

static CUmemGenericAllocationHandle create(CUmemLocation place, unsigned char compression)
{
    CUmemGenericAllocationHandle handle;
    const CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = place,
                                            .allocFlags.compressionType = compression};
    REQUIRE(cuMemCreate(&handle, BYTES, &properties, 0));
    return handle;
}

static CUdeviceptr map(CUmemGenericAllocationHandle handle)
{
    CUdeviceptr address;
    REQUIRE(cuMemAddressReserve(&address, BYTES, 0, 0, 0));
    REQUIRE(cuMemMap(address, BYTES, 0, handle, 0));
    REQUIRE(cuMemSetAccess(address, BYTES, &(CUmemAccessDesc){first_device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
    return address;
}

enum change { FILL, FROM_PAGEABLE, FROM_PINNED, FROM_DEVICE, CHANGES };

/* The sizes run from one word to a quarter of all, so each way of copying has its turn. */
static void change_part(CUdeviceptr memory, uint32_t *model, unsigned round, uint32_t *pinned, CUdeviceptr plain)
{
    enum { SIZES = 7, BITS_PER_SIZE = 3, STRIDE = 104729, SCRAMBLE = 0x1e3779b1 };
    size_t count = (size_t)1 << round % SIZES * BITS_PER_SIZE, first = (size_t)round * STRIDE % (WORDS - count);
    size_t bytes = count * sizeof *model;
    CUdeviceptr to = memory + first * sizeof *model;
    enum change change = round % CHANGES;
    for (size_t i = 0; i < count; i++)
        pinned[i] = model[first + i] = change == FILL ? round : (i * i + round) * SCRAMBLE;
    if (change == FILL)
        REQUIRE(cuMemsetD32(to, round, count));
    else
        REQUIRE(
            cuMemcpyHtoD(change == FROM_DEVICE ? plain : to, change == FROM_PINNED ? pinned : model + first, bytes));
    if (change == FROM_DEVICE)
        REQUIRE(cuMemcpyDtoD(to, plain, bytes));
    CHECK_EQUAL(word_at(to), model[first]);
}

static void test_contents(CUdeviceptr memory, CUdeviceptr alias)
{
    enum { ROUNDS_PER_KERNEL = 20 };
    static uint32_t model[WORDS], seen[WORDS];
    uint32_t *pinned = pinned_words(WORDS);
    CUdeviceptr plain = new_device_memory(BYTES);
    CUfunction add = load_function(add_ptx, "add");
    for (unsigned round = 0; round < ROUNDS; round++) {
        change_part(memory, model, round, pinned, plain);
        if ((round + 1) % ROUNDS_PER_KERNEL)
            continue;
        REQUIRE(
            cuLaunchKernel(add, WORDS / BLOCK_THREADS, 1, 1, BLOCK_THREADS, 1, 1, 0, NULL, (void *[]){&alias}, NULL));
        for (size_t i = 0; i < WORDS; i++)
            model[i]++;
        REQUIRE(cuMemcpyDtoH(seen, memory, BYTES));
        CHECK(!memcmp(seen, model, BYTES));
    }
}

int main(void)
{
    int is_supported, major;
    new_context(0);
    REQUIRE(cuDeviceGetAttribute(&is_supported, CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED, 0));
    REQUIRE(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    enum { HOPPER = 9 };
    CHECK_EQUAL(is_supported, major == HOPPER);

    CUmemGenericAllocationHandle handle = create(first_device, CU_MEM_ALLOCATION_COMP_GENERIC);
    CHECK_EQUAL(compression_of(handle), is_supported ? CU_MEM_ALLOCATION_COMP_GENERIC : CU_MEM_ALLOCATION_COMP_NONE);
    CHECK_EQUAL(compression_of(create(first_device, CU_MEM_ALLOCATION_COMP_NONE)), CU_MEM_ALLOCATION_COMP_NONE);
    CHECK_EQUAL(compression_of(create((CUmemLocation){CU_MEM_LOCATION_TYPE_HOST}, CU_MEM_ALLOCATION_COMP_GENERIC)),
                CU_MEM_ALLOCATION_COMP_NONE);
    CUdeviceptr memory = map(handle);
    test_contents(memory, map(handle));
    return check_summary();
}
