/* Dynamic parallelism from PTX, as the PTX manual writes it. A kernel takes a step, launches itself, and launches a
 * plain step as its tail. */
#include "tests/libcuda/robust/job.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LEVELS = 3, MAX_CUBIN_BYTES = 1 << 15 };

static _Alignas(max_align_t) char cubin[MAX_CUBIN_BYTES];

static char parent_ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".extern .func (.param .b64 buffer) cudaGetParameterBuffer(.param .b64 alignment, .param .b64 bytes);\n"
    ".extern .func (.param .b32 error) cudaLaunchDevice(.param .b64 kernel, .param .b64 buffer,\n"
    "    .param .align 4 .b8 grid[12], .param .align 4 .b8 block[12], .param .b32 shared, .param .b64 stream);\n"
    ".extern .entry step(.param .u64 values, .param .u32 amount);\n"
    ".func launch(.reg .b64 kernel, .reg .b64 values, .reg .b32 amount, .reg .b64 stream) {\n"
    "  .reg .b64 buffer; .reg .b32 error; .param .align 4 .b8 one[12];\n"
    "  call (buffer), cudaGetParameterBuffer, (8, 12);\n"
    "  st.u64 [buffer], values; st.u32 [buffer + 8], amount;\n"
    "  st.param.b32 [one], 1; st.param.b32 [one + 4], 1; st.param.b32 [one + 8], 1;\n"
    "  call (error), cudaLaunchDevice, (kernel, buffer, one, one, 0, stream);\n"
    "  ret;\n"
    "}\n"
    ".visible .entry descend(.param .u64 where, .param .u32 levels) {\n"
    "  .reg .b64 values, kernel; .reg .b32 level; .reg .pred is_last;\n"
    "  ld.param.u64 values, [where]; ld.param.u32 level, [levels];\n"
    "  mov.u64 kernel, step; call launch, (kernel, values, level, 3);\n"
    "  sub.u32 level, level, 1; setp.eq.u32 is_last, level, 0; @is_last ret;\n"
    "  mov.u64 kernel, descend; call launch, (kernel, values, level, 0);\n"
    "}\n";

static CUresult complete_link(CUlinkState link, const char *archive)
{
    void *linked;
    size_t bytes;
    TRY(cuLinkAddData(link, CU_JIT_INPUT_PTX, parent_ptx, sizeof parent_ptx, "parent", 0, NULL, NULL));
    TRY(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)job_ptx, strlen(job_ptx), "step", 0, NULL, NULL));
    if (archive)
        TRY(cuLinkAddFile(link, CU_JIT_INPUT_LIBRARY, archive, 0, NULL, NULL));
    TRY(cuLinkComplete(link, &linked, &bytes));
    if (bytes > sizeof cubin)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memcpy(cubin, linked, bytes);
    return CUDA_SUCCESS;
}

CUresult job_prepare_nesting(const char *archive)
{
    CUlinkState link;
    TRY(cuInit(0));
    TRY(cuLinkCreate(1, &(CUjit_option){CU_JIT_TARGET}, &(void *){(void *)CU_TARGET_COMPUTE_90}, &link));
    CUresult completed = complete_link(link, archive);
    return cuLinkDestroy(link) ?: completed;
}

static CUresult descend(void)
{
    CUmodule module;
    CUfunction function;
    CUdeviceptr values;
    unsigned levels = LEVELS, value, wanted = 0;
    TRY(cuModuleLoadData(&module, cubin));
    TRY(cuModuleGetFunction(&function, module, "descend"));
    TRY(cuMemAlloc(&values, sizeof value));
    TRY(cuMemsetD32(values, 0, 1));
    TRY(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&values, &levels}, NULL));
    TRY(cuMemcpyDtoH(&value, values, sizeof value));
    for (unsigned level = 1; level <= LEVELS; level++) /* the deepest tail runs first */
        wanted = job_step(wanted, level);
    if (value != wanted) {
        fprintf(stderr, "every call succeeded, but the children gave %u and not %u\n", value, wanted);
        _exit(EXIT_FAILURE);
    }
    return CUDA_SUCCESS;
}

CUresult job_nesting(void)
{
    struct job job = {0};
    CUresult result = job_open(&job) ?: descend();
    CUresult closed = job_close(&job);
    return result ?: closed;
}
