/* The scale benchmark's cases for memory, streams, events, code and textures. */
#include "bench/scale.h"

#include <string.h>

enum {
    SMALL_BYTES = 256,
    HOLE_BYTES = 512,
    PAGE_BYTES = 4096,
    IDLE_WAITS = 10000,
    ARRAY_SIDE = 8,
    NAME_BYTES = 32,
};

#define GRANULE_BYTES (2 * MIB)

static void allocations(size_t count, size_t bytes)
{
    CUdeviceptr *memory = ITEMS(CUdeviceptr, count);
    FOR_EACH_BELOW (i, count)
        NEED(cuMemAlloc(&memory[i], bytes));
    end_phase("allocate");
    FOR_EACH_BELOW (i, count)
        NEED(cuMemFree(memory[i]));
    end_phase("free");
}

static void alloc_small(size_t count)
{
    allocations(count, SMALL_BYTES);
}

static void alloc_1m(size_t count)
{
    allocations(count, MIB);
}

static void alloc_2m(size_t count)
{
    allocations(count, GRANULE_BYTES);
}

static void holes(size_t count, CUresult (*allocate)(CUdeviceptr *, size_t), CUresult (*release)(CUdeviceptr))
{
    CUdeviceptr *memory = ITEMS(CUdeviceptr, count);
    FOR_EACH_BELOW (i, count)
        NEED(allocate(&memory[i], HOLE_BYTES));
    end_phase(NULL);
    FOR_EACH_BELOW (i, count / 2)
        NEED(release(memory[2 * i]));
    end_phase("free every other");
    FOR_EACH_BELOW (i, count / 2)
        NEED(allocate(&memory[i], 2UL * HOLE_BYTES));
    end_phase("allocate larger");
}

static void alloc_holes(size_t count)
{
    holes(count, cuMemAlloc, cuMemFree);
}

static CUresult allocate_in_stream(CUdeviceptr *memory, size_t bytes)
{
    return cuMemAllocAsync(memory, bytes, stream);
}

static CUresult free_in_stream(CUdeviceptr memory)
{
    return cuMemFreeAsync(memory, stream);
}

static void pool(size_t count)
{
    CUdeviceptr *memory = ITEMS(CUdeviceptr, count);
    FOR_EACH_BELOW (i, count)
        NEED(allocate_in_stream(&memory[i], HOLE_BYTES));
    end_phase("allocate");
    FOR_EACH_BELOW (i, count)
        NEED(free_in_stream(memory[i]));
    end_phase("free");
}

static void pool_holes(size_t count)
{
    holes(count, allocate_in_stream, free_in_stream);
}

static void hostreg(size_t count)
{
    char(*pages)[2 * PAGE_BYTES] = new_items(count, sizeof *pages);
    FOR_EACH_BELOW (i, count)
        NEED(cuMemHostRegister(pages[i], PAGE_BYTES, 0));
    end_phase("register");
    FOR_EACH_BELOW (i, count)
        NEED(cuMemHostUnregister(pages[i]));
    end_phase("unregister");
}

static void hostalloc(size_t count)
{
    void **memory = ITEMS(void *, count);
    FOR_EACH_BELOW (i, count)
        NEED(cuMemAllocHost(&memory[i], SMALL_BYTES));
    end_phase("allocate");
    FOR_EACH_BELOW (i, count)
        NEED(cuMemFreeHost(memory[i]));
    end_phase("free");
}

static void vmm(size_t count)
{
    CUmemGenericAllocationHandle *handles = ITEMS(CUmemGenericAllocationHandle, count);
    const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    const CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, .location = device};
    const CUmemAccessDesc access = {device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr start;
    NEED(cuMemAddressReserve(&start, count * GRANULE_BYTES, 0, 0, 0));
    FOR_EACH_BELOW (i, count)
        NEED(cuMemCreate(&handles[i], GRANULE_BYTES, &properties, 0));
    end_phase("create");
    FOR_EACH_BELOW (i, count) {
        NEED(cuMemMap(start + i * GRANULE_BYTES, GRANULE_BYTES, 0, handles[i], 0));
        NEED(cuMemSetAccess(start + i * GRANULE_BYTES, GRANULE_BYTES, &access, 1));
    }
    end_phase("map");
    FOR_EACH_BELOW (i, count)
        NEED(cuMemUnmap(start + i * GRANULE_BYTES, GRANULE_BYTES));
    end_phase("unmap");
    FOR_EACH_BELOW (i, count)
        NEED(cuMemRelease(handles[i]));
    end_phase("release");
}

static void events(size_t count)
{
    CUevent *made = ITEMS(CUevent, count);
    FOR_EACH_BELOW (i, count)
        NEED(cuEventCreate(&made[i], CU_EVENT_DEFAULT));
    end_phase("create");
    FOR_EACH_BELOW (i, count)
        NEED(cuEventRecord(made[i], stream));
    end_phase("record");
    expect_count(0);
    FOR_EACH_BELOW (i, count)
        NEED(cuEventDestroy(made[i]));
    end_phase("destroy");
}

static void streams(size_t count)
{
    CUstream *made = ITEMS(CUstream, count);
    FOR_EACH_BELOW (i, count)
        NEED(cuStreamCreate(&made[i], CU_STREAM_DEFAULT));
    end_phase("create");
    FOR_EACH_BELOW (i, count) {
        launch(counting_kernel, made[i]);
        NEED(cuStreamSynchronize(made[i]));
    }
    end_phase("launch and wait");
    expect_count(count);
    FOR_EACH_BELOW (i, count)
        NEED(cuStreamDestroy(made[i]));
    end_phase("destroy");
    FOR_EACH_BELOW (i, IDLE_WAITS)
        NEED(cuCtxSynchronize());
    end_phase("10,000 waits afterwards");
}

static void modules(size_t count)
{
    CUmodule *loaded = ITEMS(CUmodule, count);
    CUfunction function;
    FOR_EACH_BELOW (i, count) {
        NEED(cuModuleLoadData(&loaded[i], counting_ptx));
        NEED(cuModuleGetFunction(&function, loaded[i], "count"));
    }
    end_phase("load");
    FOR_EACH_BELOW (i, count)
        NEED(cuModuleUnload(loaded[i]));
    end_phase("unload, oldest first");
}

static void libraries(size_t count)
{
    CUlibrary *loaded = ITEMS(CUlibrary, count);
    CUkernel kernel;
    FOR_EACH_BELOW (i, count) {
        NEED(cuLibraryLoadData(&loaded[i], counting_ptx, NULL, NULL, 0, NULL, NULL, 0));
        NEED(cuLibraryGetKernel(&kernel, loaded[i], "count"));
        launch((CUfunction)kernel, stream);
    }
    end_phase("load and launch");
    expect_count(count);
    FOR_EACH_BELOW (i, count)
        NEED(cuLibraryUnload(loaded[i]));
    end_phase("unload");
}

/* Loads a module of declarations whose names are `item` and a number. */
static CUmodule load_many(size_t count, const char *before_name, const char *after_name)
{
    CUmodule module;
    char *text;
    size_t length;
    FILE *file = open_memstream(&text, &length);
    NEED(!file);
    fputs(counting_ptx, file);
    FOR_EACH_BELOW (i, count)
        fprintf(file, "%s item%zu%s\n", before_name, i, after_name);
    fclose(file);
    end_phase(NULL);
    NEED(cuModuleLoadData(&module, text));
    end_phase("load");
    free(text);
    return module;
}

static const char *item_name(size_t index)
{
    static char name[NAME_BYTES];
    snprintf(name, sizeof name, "item%zu", index);
    return name;
}

static void module_kernels(size_t count)
{
    CUmodule module = load_many(count, ".visible .entry", "() { ret; }");
    FOR_EACH_BELOW (i, count) {
        CUfunction function;
        int bytes;
        NEED(cuModuleGetFunction(&function, module, item_name(i)));
        NEED(cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, function));
    }
    end_phase("get each");
    NEED(cuModuleUnload(module));
    end_phase("unload");
}

static void module_managed(size_t count)
{
    CUmodule module = load_many(count, ".visible .global .attribute(.managed) .u64", " = generic(variable);");
    FOR_EACH_BELOW (i, count)
        NEED(cuModuleGetGlobal(&(CUdeviceptr){0}, NULL, module, item_name(i)));
    end_phase("get each");
    NEED(cuModuleUnload(module));
    end_phase("unload");
}

static void textures(size_t count)
{
    CUtexObject *made = ITEMS(CUtexObject, count);
    const CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_LINEAR,
                                         .res.linear = {counter, CU_AD_FORMAT_FLOAT, 1, SMALL_BYTES}};
    FOR_EACH_BELOW (i, count)
        NEED(cuTexObjectCreate(&made[i], &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    end_phase("create");
    FOR_EACH_BELOW (i, count)
        NEED(cuTexObjectDestroy(made[i]));
    end_phase("destroy");
}

static void arrays(size_t count)
{
    CUarray *made = ITEMS(CUarray, count);
    const size_t *order = shuffled(count);
    end_phase(NULL);
    FOR_EACH_BELOW (i, count)
        NEED(cuArrayCreate(&made[i], &(CUDA_ARRAY_DESCRIPTOR){ARRAY_SIDE, ARRAY_SIDE, CU_AD_FORMAT_FLOAT, 1}));
    end_phase("create");
    FOR_EACH_BELOW (i, count)
        NEED(cuArrayDestroy(made[order[i]]));
    end_phase("destroy, in any order");
}

#define CASE(name, count)  \
    {                      \
#name, name, count \
    }

const struct scale_case object_cases[] = {
    CASE(alloc_small, 10000), CASE(alloc_1m, 2000),       CASE(alloc_2m, 1000),
    CASE(alloc_holes, 10000), CASE(pool, 10000),          CASE(pool_holes, 10000),
    CASE(hostreg, 1000),      CASE(hostalloc, 10000),     CASE(vmm, 1000),
    CASE(events, 10000),      CASE(streams, 1000),        CASE(modules, 3000),
    CASE(libraries, 3000),    CASE(module_kernels, 5000), CASE(module_managed, 5000),
    CASE(textures, 10000),    CASE(arrays, 40000),        {0},
};
