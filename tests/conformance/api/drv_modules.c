/* Modules: image formats, bad images, globals and function attributes. */
#include "conform.h"

static CUdeviceptr data;

static void try_module(const char *what, CUresult status, const CUmodule *module)
{
    CUfunction fill;
    static unsigned seed;
    unsigned count = 100;

    SHOW(label("%s, load", what), status);
    if (status)
        return;
    seed++;
    status = cuModuleGetFunction(&fill, *module, "fill");
    if (!status)
        status = launch(fill, count, NULL, (void *[]){&data, &count, &seed});
    SHOW_INT(label("%s, mismatches", what), status, device_mismatches(data, count, seed, 1, 0));
    SHOW(label("%s, unload", what), cuModuleUnload(*module));
}

static void images(void)
{
    static const char *const files[] = {"kernels.cubin",        "kernels.ptx",         "kernels-none.fatbin",
                                        "kernels-speed.fatbin", "kernels-size.fatbin", "kernels-sm80.cubin",
                                        "garbage.bin"};
    char what[64];
    CUmodule module;

    for (size_t i = 0; i < COUNT(files); i++) {
        snprintf(what, sizeof what, "%s as a file", files[i]);
        try_module(what, cuModuleLoad(&module, files[i]), &module);
        snprintf(what, sizeof what, "%s in memory", files[i]);
        try_module(what, cuModuleLoadData(&module, read_image(files[i])), &module);
    }
    try_module("cuModuleLoadFatBinary", cuModuleLoadFatBinary(&module, read_image("kernels-none.fatbin")), &module);
    try_module("missing file", cuModuleLoad(&module, "missing.cubin"), &module);
}

static void globals(void)
{
    static const char *const names[] = {"counter", "zeroed", "weights", "fill", "missing"};
    static const unsigned twos[4] = {2, 2, 2, 2};
    CUmodule module = load_module("kernels.cubin"), twin = load_module("kernels.cubin");
    CUfunction use_globals = get_function(module, "use_globals");
    CUdeviceptr counter, weights, zeroed, twin_counter;
    size_t size;

    for (size_t i = 0; i < COUNT(names); i++)
        SHOW_INT(label("size of global %s", names[i]), cuModuleGetGlobal(&counter, &size, module, names[i]), size);
    NEED(cuModuleGetGlobal(&counter, NULL, module, "counter"));
    NEED(cuModuleGetGlobal(&weights, NULL, module, "weights"));
    NEED(cuModuleGetGlobal(&zeroed, NULL, module, "zeroed"));
    NEED(cuModuleGetGlobal(&twin_counter, NULL, twin, "counter"));
    show_int("initial counter", device_word(counter));
    show_int("initial zeroed[63]", device_word(zeroed + 63 * 4));
    show_int("initial weights[3]", device_word(weights + 3 * 4));
    SHOW_INT("counter after a launch", launch(use_globals, 1, NULL, NULL), device_word(counter));
    NEED(cuMemcpyHtoD(weights, twos, sizeof twos));
    SHOW_INT("counter after new weights", launch(use_globals, 1, NULL, NULL), device_word(counter));
    show_int("counter of a second load", device_word(twin_counter));
}

static void functions(void)
{
    static const char *const names[] = {"fill", "bounded", "static_shared", "many_registers"};
    static const char *const attributes[] = {
        "max threads",        "static shared", "constant bytes",        "local bytes",
        "registers",          "PTX version",   "binary version",        "cache mode",
        "max dynamic shared", "carveout",      "cluster size required", "cluster width",
        "cluster height",     "cluster depth", "non-portable clusters", "cluster policy"};
    CUmodule module = load_module("kernels.cubin"), owner;
    CUfunction function;
    const char *name;
    unsigned count;
    size_t offset, size;
    int value;

    SHOW_INT("function count", cuModuleGetFunctionCount(&count, module), count);
    SHOW("missing function", cuModuleGetFunction(&function, module, "missing"));
    SHOW("global as a function", cuModuleGetFunction(&function, module, "counter"));
    for (size_t i = 0; i < COUNT(names); i++) {
        function = get_function(module, names[i]);
        for (size_t a = 0; a < COUNT(attributes); a++)
            SHOW_INT(label("%s, %s", names[i], attributes[a]),
                     cuFuncGetAttribute(&value, (CUfunction_attribute)a, function), value);
    }
    function = get_function(module, "mixed_params");
    show_bool("second lookup gives the same handle", function == get_function(module, "mixed_params"));
    SHOW_TEXT("function name", cuFuncGetName(&name, function), name);
    SHOW_BOOL("function knows its module", cuFuncGetModule(&owner, function), owner == module);
    SHOW("attribute 99", cuFuncGetAttribute(&value, (CUfunction_attribute)99, function));
    SHOW("set a read-only attribute", cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS, 32));
    for (size_t i = 0; i <= 7; i++) {
        SHOW_INT(label("parameter %zu offset", i), cuFuncGetParamInfo(function, i, &offset, &size), offset);
        SHOW_INT(label("parameter %zu size", i), cuFuncGetParamInfo(function, i, &offset, &size), size);
    }
}

int main(void)
{
    begin_with_context();
    data = device_alloc(4096);
    images();
    globals();
    functions();
    return 0;
}
