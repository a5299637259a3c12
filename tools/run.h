/* The parts of `doorbell run` that other commands use to start a program. They exit on a mistake. */
#pragma once

#include <stdbool.h>

/* Sets the variables that put a program on this stack. `gpu` and `gpus` are the texts of the options, or NULL. */
void run_prepare(bool soft, const char *gpu, const char *gpus);

_Noreturn void run_become(char **command);
