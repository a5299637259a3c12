/* Virtual memory management: reserve, create, map, set access, alias and unmap. */
#include "conform.h"

int main(void)
{
    const CUmemLocation location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = 0};
    const CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
    CUmemAccessDesc access = {.location = location, .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle first, second, handle;
    CUmemAllocationProp read_back;
    CUdeviceptr base, other;
    unsigned long long flags;
    unsigned type, count = 256, seed = 6;
    size_t page, size;

    begin_with_context();
    CUfunction fill = get_function(load_module("kernels.cubin"), "fill");
    NEED(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    show_int("minimum granularity", page);
    SHOW_INT("recommended granularity",
             cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED), size);

    SHOW("reserve 0 bytes", cuMemAddressReserve(&other, 0, 0, 0, 0));
    SHOW("reserve 1000 bytes", cuMemAddressReserve(&other, 1000, 0, 0, 0));
    SHOW("reserve with alignment 3", cuMemAddressReserve(&other, page, 3, 0, 0));
    SHOW("reserve with flags", cuMemAddressReserve(&other, page, 0, 0, 0x100));
    SHOW_BOOL("reserve honours 64 MiB alignment", cuMemAddressReserve(&other, page, 64 * MIB, 0, 0),
              other % (64 * MIB) == 0);
    SHOW("create 0 bytes", cuMemCreate(&handle, 0, &properties, 0));
    SHOW("create half a page", cuMemCreate(&handle, page / 2, &properties, 0));
    SHOW("create too much", cuMemCreate(&handle, IMPOSSIBLE_SIZE, &properties, 0));

    NEED(cuMemAddressReserve(&base, 4 * page, 0, 0, 0));
    NEED(cuMemCreate(&first, page, &properties, 0));
    NEED(cuMemCreate(&second, page, &properties, 0));
    show_bool("reservation is aligned to a page", base % page == 0);
    SHOW_INT("location type of a handle", cuMemGetAllocationPropertiesFromHandle(&read_back, first),
             read_back.location.type);
    SHOW("set access before mapping", cuMemSetAccess(base, page, &access, 1));
    SHOW("map at an unaligned address", cuMemMap(base + 4096, page, 0, first, 0));
    SHOW("map more than the handle has", cuMemMap(base, 2 * page, 0, first, 0));
    NEED(cuMemMap(base, page, 0, first, 0));
    SHOW("map over a mapping", cuMemMap(base, page, 0, second, 0));
    NEED(cuMemMap(base + page, page, 0, second, 0));
    NEED(cuMemMap(base + 2 * page, page, 0, second, 0));
    SHOW_INT("access after mapping", cuMemGetAccess(&flags, &location, base), flags);
    NEED(cuMemSetAccess(base, 3 * page, &access, 1));
    SHOW_INT("access after granting", cuMemGetAccess(&flags, &location, base), flags);
    SHOW_INT("memory type", cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, base), type);
    SHOW_INT("pages in the address range", cuMemGetAddressRange(&other, &size, base + page), size / page);

    CUdeviceptr straddle = base + page - count * 2;
    NEED(launch(fill, count, NULL, (void *[]){&straddle, &count, &seed}));
    show_int("mismatches across two mappings", device_mismatches(straddle, count, seed, 1, 0));
    show_bool("alias shows the same data", device_word(base + 2 * page) == pattern(count / 2, seed));

    CUresult status = cuMemRetainAllocationHandle(&handle, (void *)(uintptr_t)(base + 64));
    SHOW_BOOL("retained handle is the mapped one", status, handle == first);
    if (!status)
        NEED(cuMemRelease(handle));
    SHOW("release while mapped", cuMemRelease(first));
    show_int("mismatches after the release", device_mismatches(straddle, count, seed, 1, 0));
    access.flags = CU_MEM_ACCESS_FLAGS_PROT_READ;
    SHOW("make the alias read-only", cuMemSetAccess(base + 2 * page, page, &access, 1));
    SHOW_INT("access of the alias", cuMemGetAccess(&flags, &location, base + 2 * page), flags);

    SHOW("unmap half a mapping", cuMemUnmap(base, page / 2));
    SHOW("unmap three mappings at once", cuMemUnmap(base, 3 * page));
    NEED(cuMemMap(base + 3 * page, page, 0, second, 0));
    NEED(cuMemSetAccess(base + 3 * page, page, &access, 1));
    show_bool("data survives a new mapping", device_word(base + 3 * page) == pattern(count / 2, seed));
    SHOW("unmap", cuMemUnmap(base + 3 * page, page));
    SHOW("release", cuMemRelease(second));
    SHOW("free part of the reservation", cuMemAddressFree(base, page));
    SHOW("free the reservation", cuMemAddressFree(base, 4 * page));
    return 0;
}
