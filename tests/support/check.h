/* Checks for tests in C. A failed check is reported and the test goes on; main ends with `return check_summary();`. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 }; /* Meson's status for a test that cannot run here */

#define CHECK(condition) check_that((condition), #condition, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, wanted) check_equal((long long)(actual), (long long)(wanted), #actual, __FILE__, __LINE__)
#define CHECK_CONTAINS(text, part) check_contains((text), (part), __FILE__, __LINE__)

static _Atomic unsigned checks_made, checks_failed;

static inline bool check_that(bool holds, const char *what, const char *file, int line)
{
    checks_made++;
    if (!holds) {
        checks_failed++;
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    }
    return holds;
}

static inline bool check_equal(long long actual, long long wanted, const char *what, const char *file, int line)
{
    if (!check_that(actual == wanted, what, file, line))
        fprintf(stderr, "  got %lld (%#llx), wanted %lld (%#llx)\n", actual, actual, wanted, wanted);
    return actual == wanted;
}

static inline bool check_contains(const char *text, const char *part, const char *file, int line)
{
    bool found = text && strstr(text, part);
    if (!check_that(found, part, file, line))
        fprintf(stderr, "  is not in: %s\n", text ? text : "(null)");
    return found;
}

static inline int check_summary(void)
{
    printf("%u checks, %u wrong\n", checks_made, checks_failed);
    return checks_failed || !checks_made;
}
