/* PTX text given to the driver: versions, targets, errors and the error log. */
#include "conform.h"

/* The instruction under test is on line 10. */
static const char template[] = ".version %s\n"
                               ".target %s\n"
                               ".address_size 64\n"
                               ".visible .entry answer(.param .u64 out)\n"
                               "{\n"
                               "    .reg .u64 address;\n"
                               "    .reg .u32 value;\n"
                               "    ld.param.u64 address, [out];\n"
                               "    cvta.to.global.u64 address, address;\n"
                               "    %s\n"
                               "    st.global.u32 [address], value;\n"
                               "    ret;\n"
                               "}\n";
static const char good[] = "mov.u32 value, 42;";

static void try_ptx(const char *what, const char *version, const char *target, const char *instruction)
{
    char text[1024], log[4096] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    CUmodule module;
    int number;

    snprintf(text, sizeof text, template, version, target, instruction);
    CUresult status = cuModuleLoadDataEx(&module, text, COUNT(options), options, values);
    SHOW(label("%s, load", what), status);
    show_bool(label("%s, error log has text", what), log[0] != 0);
    if (status) {
        if (instruction != good)
            show_bool(label("%s, error log names line 10", what), strstr(log, "line 10") != NULL);
        return;
    }
    CUfunction answer = get_function(module, "answer");
    CUdeviceptr out = device_alloc(4);
    NEED(cuMemsetD32(out, 0, 1));
    SHOW_INT(label("%s, result", what), launch(answer, 1, NULL, (void *[]){&out}), device_word(out));
    SHOW_INT(label("%s, PTX version", what), cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_PTX_VERSION, answer),
             number);
    SHOW_INT(label("%s, binary version", what), cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_BINARY_VERSION, answer),
             number);
    NEED(cuModuleUnload(module));
}

static int is_before_blackwell(void)
{
    int major;
    NEED(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    return major < 10;
}

static void options(void)
{
    char text[1024], log[64];
    CUmodule module;

    snprintf(text, sizeof text, template, "8.0", "sm_75", good);
    SHOW("tuning options", cuModuleLoadDataEx(&module, text, 3,
                                              (CUjit_option[]){CU_JIT_MAX_REGISTERS, CU_JIT_OPTIMIZATION_LEVEL,
                                                               CU_JIT_TARGET_FROM_CUCONTEXT},
                                              (void *[]){(void *)32, (void *)1, NULL}));
    SHOW("option 999", cuModuleLoadDataEx(&module, text, 1, (CUjit_option[]){(CUjit_option)999}, (void *[]){NULL}));

    snprintf(text, sizeof text, template, "8.0", "sm_75", "frobnicate.u32 value;");
    memset(log, 'x', sizeof log);
    SHOW("bad PTX with a 16-byte log",
         cuModuleLoadDataEx(&module, text, 2,
                            (CUjit_option[]){CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
                            (void *[]){log, (void *)16}));
    show_bool("short log stays in its buffer", log[16] == 'x');
    SHOW("bad PTX with no log", cuModuleLoadData(&module, text));
    SHOW("PTX with no kernel", cuModuleLoadData(&module, ".version 8.0\n.target sm_75\n.address_size 64\n"));
}

int main(void)
{
    begin_with_context();
    try_ptx("version 9.0 for sm_90", "9.0", "sm_90", good);
    try_ptx("version 8.0 for sm_90a", "8.0", "sm_90a", good);
    try_ptx("version 6.3 for sm_75", "6.3", "sm_75", good);
    try_ptx("version 4.1 for sm_52", "4.1", "sm_52", good);
    try_ptx("version too new", "9.9", "sm_90", good);
    try_ptx("version too old for the target", "7.0", "sm_90", good);
    try_ptx("target too new", "9.0", is_before_blackwell() ? "sm_100" : "sm_121", good);
    try_ptx("unknown instruction", "8.0", "sm_75", "frobnicate.u32 value;");
    try_ptx("undeclared register", "8.0", "sm_75", "mov.u32 value, nowhere;");
    try_ptx("operand of the wrong size", "8.0", "sm_75", "add.u32 value, address, 1;");
    try_ptx("syntax error", "8.0", "sm_75", "mov.u32 value,, 42;");
    try_ptx("instruction too new for the target", "8.0", "sm_75", "redux.sync.add.u32 value, value, 0xffffffff;");
    options();
    SHOW("synchronize at the end", cuCtxSynchronize());
    return 0;
}
