/* A program's floating-point modes and locale change no compilation, and are as they were after it.
 * With the path of libnvJitLink as an argument, that library compiles. */
#include "tests/support/driver.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fenv.h>
#include <locale.h>
#include <pmmintrin.h>
#include <stdlib.h>

static const char text[] = ".version 8.0 .target sm_80 .address_size 64\n"
                           ".visible .global .f32 singles[] = {1e-40, 0.1, 1.0 / 3.0, 1e39, -0.1};\n"
                           ".visible .global .f64 doubles[] = {1e-300 * 1e-10, 0.1, 0.1 + 0.2};\n";
static const unsigned singles[] = {0x116c2, 0x3dcccccd, 0x3eaaaaab, 0x7f800000, 0xbdcccccd};
static const unsigned long long doubles[] = {0x12688b70e62b, 0x3fb999999999999a, 0x3fd3333333333334};

static void check_variable(CUmodule module, const char *name, const void *wanted, size_t bytes)
{
    char found[sizeof singles + sizeof doubles];
    CUdeviceptr address;
    CHECK(!cuModuleGetGlobal(&address, NULL, module, name) && !cuMemcpyDtoH(found, address, bytes) &&
          !memcmp(found, wanted, bytes));
}

static void compile_in_present_modes(void)
{
    unsigned modes = _mm_getcsr();
    int traps = fegetexcept(), rounding = fegetround(), flags = fetestexcept(FE_ALL_EXCEPT);
    CUmodule module;
    CUresult result = cuModuleLoadData(&module, text);
    CHECK_EQUAL(_mm_getcsr(), modes);
    CHECK(fegetexcept() == traps && fegetround() == rounding && fetestexcept(FE_ALL_EXCEPT) == flags);
    CHECK(uselocale(NULL) == LC_GLOBAL_LOCALE);
    fesetenv(FE_DFL_ENV);
    if (!CHECK_EQUAL(result, CUDA_SUCCESS))
        return;
    check_variable(module, "singles", singles, sizeof singles);
    check_variable(module, "doubles", doubles, sizeof doubles);
    CHECK(!cuModuleUnload(module));
}

int main(int count, char **arguments)
{
    if (count > 1 && !dlopen(arguments[1], RTLD_NOW)) {
        printf("needs libnvJitLink: %s\n", dlerror());
        return EXIT_SKIPPED;
    }
    setenv("DOORBELL_JIT", count > 1 ? "vendor" : "native", true);
    setlocale(LC_ALL, "de_DE.UTF-8"); /* where it is installed, the point is a comma */
    use_primary_context();

    fesetenv(FE_DFL_ENV);
    compile_in_present_modes();
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    compile_in_present_modes();
    fesetround(FE_DOWNWARD);
    feraiseexcept(FE_DIVBYZERO);
    compile_in_present_modes();
    feenableexcept(FE_ALL_EXCEPT);
    compile_in_present_modes();
    return check_summary();
}
