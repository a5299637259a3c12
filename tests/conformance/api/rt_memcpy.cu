/* Copy kinds, cudaMemcpyDefault and pointer attributes. */
#include "conform.h"

constexpr size_t WORDS = 1000, BYTES = WORDS * 4;

struct Buffer {
    const char *name;
    bool on_device;
    unsigned *from, *to;
};

static cudaMemcpyKind kind(bool from_device, bool to_device)
{
    return from_device ? (to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost)
                       : (to_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost);
}

static void transfer(const Buffer &a, const Buffer &b, const char *how, cudaMemcpyKind used, cudaStream_t stream)
{
    static unsigned words[WORDS], seed;

    fill_pattern(words, WORDS, ++seed);
    NEED(cudaMemcpy(a.from, words, BYTES, kind(false, a.on_device)));
    cudaError_t status =
        stream ? cudaMemcpyAsync(b.to, a.from, BYTES, used, stream) : cudaMemcpy(b.to, a.from, BYTES, used);
    NEED(cudaDeviceSynchronize());
    NEED(cudaMemcpy(words, b.to, BYTES, kind(b.on_device, false)));
    SHOW_INT(label("%s to %s, %s, mismatches", a.name, b.name, how), status,
             pattern_mismatches(words, WORDS, seed, 1, 0));
}

static void describe(const char *name, const void *pointer)
{
    cudaPointerAttributes a;
    cudaError_t status = cudaPointerGetAttributes(&a, pointer);
    SHOW_INT(label("%s, type", name), status, a.type);
    SHOW_INT(label("%s, device", name), status, a.device);
    if (!status && a.type != cudaMemoryTypeUnregistered) {
        show_bool(label("%s, device pointer is the same", name), a.devicePointer == pointer);
        show_bool(label("%s, host pointer is the same", name), a.hostPointer == pointer);
    }
}

int main()
{
    static unsigned plain[2 * WORDS];
    unsigned *device, *pinned;
    cudaStream_t stream;

    begin();
    NEED(cudaMalloc(&device, 2 * BYTES));
    NEED(cudaMallocHost(&pinned, 2 * BYTES));
    NEED(cudaStreamCreate(&stream));
    const Buffer buffers[] = {{"pageable", false, plain, plain + WORDS},
                              {"pinned", false, pinned, pinned + WORDS},
                              {"device", true, device, device + WORDS}};
    for (const Buffer &a : buffers) {
        describe(a.name, a.to);
        for (const Buffer &b : buffers) {
            transfer(a, b, "named kind", kind(a.on_device, b.on_device), nullptr);
            transfer(a, b, "default kind", cudaMemcpyDefault, nullptr);
            transfer(a, b, "default kind in a stream", cudaMemcpyDefault, stream);
        }
    }

    void *nothing = plain;
    SHOW_BOOL("cudaMalloc of 0 bytes gives null", cudaMalloc(&nothing, 0), nothing == nullptr);
    SHOW("copy 0 bytes", cudaMemcpy(device, plain, 0, cudaMemcpyHostToDevice));
    SHOW("copy with kind 7", cudaMemcpy(device, plain, 4, (cudaMemcpyKind)7));
    SHOW("copy past the end", cudaMemcpy(device + WORDS + 1, plain, BYTES, cudaMemcpyHostToDevice));
    SHOW("2D copy wider than its pitch", cudaMemcpy2D(device, 16, plain, 64, 32, 2, cudaMemcpyHostToDevice));
    SHOW("memset past the end", cudaMemset(device + WORDS + 1, 0, BYTES));
    NEED(cudaMemset(device, 0x1234, 4));
    SHOW_INT("memset uses the low byte", cudaMemcpy(plain, device, 4, cudaMemcpyDeviceToHost), plain[0]);
    SHOW("cudaFree of pageable memory", cudaFree(plain));
    SHOW("cudaFreeHost of device memory", cudaFreeHost(device));
    SHOW("cudaFreeHost of null", cudaFreeHost(nullptr));
    return 0;
}
