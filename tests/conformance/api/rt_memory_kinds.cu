/* Pinned, registered and pooled memory, and copies in batches. */
#include "conform.h"

constexpr size_t PAGE = 1 << 16, WORDS = 64, BYTES = WORDS * sizeof(unsigned);

static const cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost, 0};
static cudaStream_t stream;

__global__ void fill(unsigned *words, unsigned seed)
{
    words[threadIdx.x] = pattern(threadIdx.x, seed);
}

static void describe(const char *name, unsigned *words)
{
    cudaPointerAttributes attributes;
    unsigned copy[WORDS], flags;
    void *mapped;
    NEED(cudaPointerGetAttributes(&attributes, words));
    printf("%s: type %d, device %d, on the host %d\n", name, attributes.type, attributes.device,
           attributes.hostPointer == words);
    SHOW_BOOL("  mapped at its address", cudaHostGetDevicePointer(&mapped, words, 0), mapped == words);
    SHOW_INT("  flags", cudaHostGetFlags(&flags, words), flags);
    fill<<<1, WORDS, 0, stream>>>(words, 3);
    SHOW("  fill a part", cudaMemsetAsync(words + WORDS - 1, 0, sizeof *words, stream));
    NEED(cudaMemcpyAsync(copy, words, BYTES, cudaMemcpyDefault, stream));
    SHOW_INT("  mismatches", cudaStreamSynchronize(stream), pattern_mismatches(copy, WORDS, 3, 1, 0));
}

static void pinned()
{
    unsigned *words, *plain = (unsigned *)aligned_alloc(PAGE, PAGE);
    NEED(cudaHostAlloc(&words, BYTES, cudaHostAllocPortable | cudaHostAllocWriteCombined));
    describe("pinned", words);
    SHOW("register it", cudaHostRegister(words, BYTES, 0));
    SHOW("unregister it", cudaHostUnregister(words));
    NEED(cudaHostRegister(plain + 1, BYTES, cudaHostRegisterPortable));
    describe("registered", plain + 1);
    SHOW("register twice", cudaHostRegister(plain + 2, BYTES, 0));
    SHOW("free it as pinned", cudaFreeHost(plain + 1));
    NEED(cudaHostUnregister(plain + 1));
    SHOW("unregister twice", cudaHostUnregister(plain + 1));
    SHOW("register no bytes", cudaHostRegister(plain, 0, 0));
}

static void pool_of(const char *name, cudaMemLocation location)
{
    const cudaMemAllocationType type = cudaMemAllocationTypePinned;
    cudaMemPoolProps properties = {type, cudaMemHandleTypeNone, location};
    cudaMemAccessDesc access = {device, cudaMemAccessFlagsProtReadWrite};
    cudaMemPool_t pool, current;
    unsigned *words;
    uint64_t used;
    NEED(cudaMemPoolCreate(&pool, &properties));
    NEED(cudaMemPoolSetAccess(pool, &access, 1));
    NEED(cudaMemSetMemPool(&location, type, pool));
    NEED(cudaMallocFromPoolAsync(&words, BYTES, pool, stream));
    describe(name, words);
    SHOW_BOOL("  current", cudaMemGetMemPool(&current, &location, type), current == pool);
    SHOW_INT("  used", cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used), used);
    SHOW("  free", cudaFreeAsync(words, stream));
    SHOW("  trim", cudaMemPoolTrimTo(pool, 0));
    SHOW("  destroy", cudaMemPoolDestroy(pool));
}

static void batches()
{
    unsigned given[WORDS], got[WORDS] = {}, *memory;
    fill_pattern(given, WORDS, 5);
    NEED(cudaMalloc(&memory, BYTES));
    void *targets[] = {memory, memory + WORDS / 2};
    const void *sources[] = {given, given + WORDS / 2};
    size_t sizes[] = {BYTES / 2, BYTES / 2}, first = 0;
    cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderDuringApiCall};
    SHOW("a batch in the null stream", cudaMemcpyBatchAsync(targets, sources, sizes, 2, &order, &first, 1, 0));
    SHOW("a batch", cudaMemcpyBatchAsync(targets, sources, sizes, 2, &order, &first, 1, stream));
    memset(given, 0, BYTES);
    cudaMemcpy3DBatchOp box = {{cudaMemcpyOperandTypePointer},
                               {cudaMemcpyOperandTypePointer},
                               {BYTES / 8, 4, 2},
                               cudaMemcpySrcAccessOrderStream};
    box.src.op.ptr.ptr = memory;
    box.dst.op.ptr.ptr = got;
    SHOW("a batch of boxes", cudaMemcpy3DBatchAsync(1, &box, 0, stream));
    SHOW_INT("mismatches", cudaStreamSynchronize(stream), pattern_mismatches(got, WORDS, 5, 1, 0));
}

int main()
{
    begin();
    NEED(cudaStreamCreate(&stream));
    pinned();
    batches();
    pool_of("device pool", device);
    pool_of("host pool", host);
}
