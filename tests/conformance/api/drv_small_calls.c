/* An old name, handles of shareable memory, pools by location, and the log. */
#include "conform.h"

CUresult old_total(unsigned *bytes, CUdevice device) __asm__("cuDeviceTotalMem");

static const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};

static void old_name(void)
{
    unsigned bytes;
    SHOW_BOOL("32-bit total is the most", old_total(&bytes, 0), bytes == UINT32_MAX);
}

static void shareable_memory(void)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = device};
    const CUmemAllocationHandleType type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CUmemGenericAllocationHandle handle, imported;
    CUdeviceptr address;
    CUipcMemHandle legacy;
    unsigned long long value = 0;
    int fd;
    NEED(cuMemCreate(&handle, 2 * MIB, &properties, 0));
    SHOW("export what did not ask for it", cuMemExportToShareableHandle(&fd, handle, type, 0));
    properties.requestedHandleTypes = type;
    NEED(cuMemCreate(&handle, 2 * MIB, &properties, 0));
    NEED(cuMemExportToShareableHandle(&fd, handle, type, 0));
    NEED(cuMemImportFromShareableHandle(&imported, (void *)(intptr_t)fd, type));
    SHOW_INT("handle types of the import", cuMemGetAllocationPropertiesFromHandle(&properties, imported),
             properties.requestedHandleTypes);
    NEED(cuMemAddressReserve(&address, 4 * MIB, 0, 0, 0));
    NEED(cuMemMap(address, 2 * MIB, 0, handle, 0));
    NEED(cuMemMap(address + 2 * MIB, 2 * MIB, 0, imported, 0));
    NEED(cuMemSetAccess(address, 4 * MIB, &(CUmemAccessDesc){device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
    NEED(cuMemsetD32(address, 17, 1));
    show_int("word through the import", device_word(address + 2 * MIB));
    SHOW_INT("handle types of the pointer",
             cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, address), value);
    SHOW_INT("size of its range", cuPointerGetAttribute(&value, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address), value / MIB);
    SHOW("an old handle for it", cuIpcGetMemHandle(&legacy, address));
    SHOW("an old handle inside an allocation", cuIpcGetMemHandle(&legacy, device_alloc(256) + 4));
}

static void pools(void)
{
    CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST, 0}, nowhere = {CU_MEM_LOCATION_TYPE_NONE, 0};
    CUmemPoolProps properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, host};
    CUmemoryPool pool;
    CUdeviceptr pointer;
    SHOW("a pinned pool of nowhere", cuMemGetDefaultMemPool(&pool, &nowhere, CU_MEM_ALLOCATION_TYPE_PINNED));
    SHOW("a shareable pool on the host", cuMemPoolCreate(&pool, &properties));
    NEED(cuMemGetDefaultMemPool(&pool, &host, CU_MEM_ALLOCATION_TYPE_PINNED));
    SHOW("the host's pool for a device", cuDeviceSetMemPool(0, pool));
    SHOW("destroy the host's pool", cuMemPoolDestroy(pool));
    NEED(cuMemAllocFromPoolAsync(&pointer, 256, pool, NULL));
    SHOW("free its memory as pinned", cuMemFreeHost((void *)pointer));
    NEED(cuMemAllocFromPoolAsync(&pointer, 256, pool, NULL));
    SHOW("free it at once", cuMemFree(pointer));
}

static void logs(void)
{
    char text[4096];
    size_t bytes = sizeof text;
    CUlogIterator mark;
    NEED(cuLogsCurrent(&mark, 0));
    SHOW_INT("log since the mark", cuLogsDumpToMemory(&mark, text, &bytes, 0), bytes);
    SHOW("a failure", cuMemFree(1));
    bytes = sizeof text;
    SHOW_BOOL("it is in the log", cuLogsDumpToMemory(&mark, text, &bytes, 0), strstr(text, "cuMemFree") != NULL);
}

int main(void)
{
    begin_with_context();
    logs();
    shareable_memory();
    pools();
    old_name();
}
