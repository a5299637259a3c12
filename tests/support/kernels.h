/* Loading PTX and running its kernels. */
#pragma once

#include "tests/support/driver.h"

#define PTX_HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"

static inline CUmodule load_module(const void *image)
{
    CUmodule module;
    REQUIRE(cuModuleLoadData(&module, image));
    return module;
}

static inline CUfunction function_in(CUmodule module, const char *name)
{
    CUfunction function;
    REQUIRE(cuModuleGetFunction(&function, module, name));
    return function;
}

static inline CUfunction load_function(const void *image, const char *name)
{
    return function_in(load_module(image), name);
}

/* Runs one thread of a kernel that takes the address of a 32-bit result. */
static inline unsigned result_of(CUfunction function)
{
    CUdeviceptr address;
    unsigned result = 0;
    REQUIRE(cuMemAlloc(&address, sizeof result));
    REQUIRE(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&address}, NULL));
    REQUIRE(cuMemcpyDtoH(&result, address, sizeof result));
    REQUIRE(cuMemFree(address));
    return result;
}

static inline int attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    int value;
    REQUIRE(cuFuncGetAttribute(&value, attribute, function));
    return value;
}
