/* Libraries and kernels: code loaded once for all contexts. */
#include "conform.h"

static CUresult load(CUlibrary *library, const char *path)
{
    return cuLibraryLoadFromFile(library, path, NULL, NULL, 0, NULL, NULL, 0);
}

static unsigned counter_of(CUlibrary library)
{
    CUdeviceptr counter;
    NEED(cuLibraryGetGlobal(&counter, NULL, library, "counter"));
    return device_word(counter);
}

static void images(void)
{
    static const char *const files[] = {"kernels.cubin", "kernels.ptx", "kernels-size.fatbin", "kernels-sm80.cubin",
                                        "garbage.bin"};
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;

    SHOW("missing file", load(&library, "missing.cubin"));
    for (size_t i = 0; i < COUNT(files); i++) {
        CUresult status = cuLibraryLoadData(&library, read_image(files[i]), NULL, NULL, 0, NULL, NULL, 0);
        SHOW(label("%s, load", files[i]), status);
        if (status)
            continue;
        SHOW(label("%s, get kernel", files[i]), status = cuLibraryGetKernel(&kernel, library, "use_globals"));
        if (!status)
            SHOW(label("%s, get function", files[i]), status = cuKernelGetFunction(&function, kernel));
        if (!status)
            SHOW_INT(label("%s, counter", files[i]), launch(function, 1, NULL, NULL), counter_of(library));
        SHOW(label("%s, unload", files[i]), cuLibraryUnload(library));
    }
}

int main(void)
{
    CUlibrary library, owner;
    CUkernel kernel, other, all[32];
    CUfunction function, second_function;
    CUcontext first, second;
    CUmodule module;
    CUdeviceptr pointer;
    const char *name;
    unsigned count = 0;
    size_t offset, size;
    int value;

    begin();
    NEED(cuInit(0));
    NEED(load(&library, "kernels-none.fatbin"));
    NEED(cuLibraryGetKernel(&kernel, library, "use_globals"));
    SHOW("missing kernel", cuLibraryGetKernel(&other, library, "missing"));
    SHOW_BOOL("second lookup gives the same handle", cuLibraryGetKernel(&other, library, "use_globals"),
              other == kernel);
    SHOW_TEXT("kernel name", cuKernelGetName(&name, kernel), name);
    SHOW_BOOL("kernel knows its library", cuKernelGetLibrary(&owner, kernel), owner == library);
    SHOW("function without a context", cuKernelGetFunction(&function, kernel));
    SHOW("module without a context", cuLibraryGetModule(&module, library));
    SHOW("global without a context", cuLibraryGetGlobal(&pointer, &size, library, "counter"));

    NEED(cuCtxCreate(&first, NULL, 0, 0));
    SHOW_INT("kernel count", cuLibraryGetKernelCount(&count, library), count);
    if (count && count <= COUNT(all)) {
        NEED(cuLibraryEnumerateKernels(all, count, library));
        int found = 0;
        for (unsigned i = 0; i < count; i++)
            found += all[i] == kernel;
        show_int("times the kernel is enumerated", found);
    }
    NEED(cuKernelGetFunction(&function, kernel));
    SHOW_BOOL("module gives the same function", cuLibraryGetModule(&module, library),
              get_function(module, "use_globals") == function);
    SHOW_INT("size of global weights", cuLibraryGetGlobal(&pointer, &size, library, "weights"), size);
    SHOW("missing global", cuLibraryGetGlobal(&pointer, &size, library, "missing"));
    SHOW_INT("counter after launching the function", launch(function, 1, NULL, NULL), counter_of(library));
    SHOW_INT("counter after launching the kernel", launch((CUfunction)kernel, 1, NULL, NULL), counter_of(library));

    const CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    NEED(cuLibraryGetKernel(&other, library, "dynamic_shared"));
    SHOW_INT("parameter 1 offset", cuKernelGetParamInfo(other, 1, &offset, &size), offset);
    SHOW_INT("max dynamic shared", cuKernelGetAttribute(&value, shared, other, 0), value);
    SHOW("raise max dynamic shared", cuKernelSetAttribute(shared, 65536, other, 0));
    SHOW("attribute on device 99", cuKernelGetAttribute(&value, shared, other, 99));

    NEED(cuCtxCreate(&second, NULL, 0, 0));
    SHOW_BOOL("second context has its own function", cuKernelGetFunction(&second_function, kernel),
              second_function != function);
    show_int("counter in the second context", counter_of(library));
    SHOW_INT("counter there after a launch", launch((CUfunction)kernel, 1, NULL, NULL), counter_of(library));
    NEED(cuKernelGetFunction(&second_function, other));
    SHOW_INT("max dynamic shared there", cuFuncGetAttribute(&value, shared, second_function), value);
    NEED(cuCtxDestroy(second));
    show_int("counter back in the first context", counter_of(library));
    SHOW("unload", cuLibraryUnload(library));
    images();
    return 0;
}
