// Checks for programs that nvcc builds. A failed one ends the program at once, also from a destructor or a thread.
#pragma once

#include <cstdio>
#include <cstdlib>

#define REQUIRE_EQUAL(actual, wanted) require_equal((long long)(actual), (long long)(wanted), #actual, __LINE__)
#define REQUIRE_THAT(condition) require_equal(bool(condition), true, #condition, __LINE__)
#define REQUIRE(call) require_equal(call, cudaSuccess, #call, __LINE__)

inline void require_equal(long long actual, long long wanted, const char *what, int line)
{
    if (actual == wanted)
        return;
    printf("line %d: %s is %lld, not %lld\n", line, what, actual, wanted);
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}
