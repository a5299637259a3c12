// NVTX as programs use it, from the toolkit's own headers, around a kernel of the static runtime.
#include <nvtx3/nvToolsExt.h>

#include <thread>
#include <unistd.h>

template <typename T> __global__ void scale(T *)
{
}

int main()
{
    nvtxNameOsThreadA(gettid(), "the main one");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t registered = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    registered.message.registered = nvtxDomainRegisterStringA(domain, "registered");

    nvtxRangeId_t range = nvtxRangeStartA("across threads");
    int outer = nvtxRangePushA("a \"quote\", a \\, a\nline, \x1b[2J, caf\xc3\xa9 and \xff");
    int inner = nvtxDomainRangePushEx(domain, &registered);
    scale<float><<<2, 3>>>(nullptr);
    nvtxDomainRangePop(domain);
    nvtxMarkW(L"wide \u00e9");
    nvtxRangePop();
    std::thread([range] { nvtxRangeEnd(range); }).join();
    return cudaDeviceSynchronize() || outer != 0 || inner < 0;
}
