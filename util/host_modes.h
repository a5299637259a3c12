/* The settings of a thread that change what arithmetic and number parsing give: rounding, flushing of subnormals,
 * traps, and the locale. We run on the program's threads, where any library may have changed them. */
#pragma once

#include <fenv.h>
#include <locale.h>

struct host_modes {
    fenv_t arithmetic; /* MXCSR and the x87 words, with the exception flags */
    locale_t locale;
};

/* Gives the calling thread the modes that a C program starts with, and returns those that it had. Threads that it
 * starts meanwhile inherit the arithmetic, but not the locale. */
struct host_modes host_modes_reset(void);

/* Puts them back, and with them the exception flags as they were. */
void host_modes_restore(const struct host_modes *modes);

/* The value of an expression of the variable `input`. The fences keep the compiler from moving the arithmetic out. */
#define WITH_PLAIN_MODES(input, expression)               \
    ({                                                    \
        struct host_modes modes_ = host_modes_reset();    \
        __asm__ volatile("" : "+m"(input) : : "memory");  \
        __auto_type value_ = (expression);                \
        __asm__ volatile("" : "+m"(value_) : : "memory"); \
        host_modes_restore(&modes_);                      \
        value_;                                           \
    })
