/* The modes are plain between the two calls, and afterwards as they were. */
#include "tests/support/check.h"
#include "util/host_modes.h"

#include <float.h>
#include <pmmintrin.h>

static volatile float least_normal = FLT_MIN, zero;
static volatile long double three = 3;

int main(void)
{
    const long double nearest_third = 1.0L / 3;
    fesetround(FE_TOWARDZERO);
    feraiseexcept(FE_OVERFLOW);
    feenableexcept(FE_DIVBYZERO);
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    unsigned before = _mm_getcsr();

    struct host_modes modes = host_modes_reset();
    CHECK(least_normal / 2 > zero);
    CHECK(least_normal / zero > FLT_MAX);
    CHECK(1 / three == nearest_third);
    CHECK(uselocale(NULL) != LC_GLOBAL_LOCALE);
    host_modes_restore(&modes);

    CHECK_EQUAL(_mm_getcsr(), before);
    CHECK_EQUAL(fetestexcept(FE_ALL_EXCEPT), FE_OVERFLOW);
    CHECK_EQUAL(fegetexcept(), FE_DIVBYZERO);
    CHECK(1 / three < nearest_third);
    CHECK(uselocale(NULL) == LC_GLOBAL_LOCALE);
    return check_summary();
}
