/* The variables that the driver and `doorbell doctor` must read alike. */
#pragma once

#include <stdbool.h>

/* DOORBELL_JIT. */
enum compiler_choice { COMPILER_AUTO, COMPILER_NATIVE, COMPILER_VENDOR, COMPILER_MISSPELLED };
enum compiler_choice chosen_compiler(void);

/* The driver API version to report, or 0 if DOORBELL_DRIVER_VERSION is no version. */
unsigned chosen_driver_version(void);

/* Whether the driver admits to what that release added. Posing as an older one, it refuses later names as that would.
 */
enum { CUDA_13_1 = 13010, CUDA_13_2 = 13020, CUDA_13_3 = 13030, CUDA_13_4 = 13040, CUDA_13_5 = 13050 };
bool driver_offers(unsigned version);

/* A value that means nothing has no effect, as with NVIDIA's driver. This tells the user. */
void variables_note_ignored(void);
