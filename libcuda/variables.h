/* The variables that the driver and `doorbell doctor` must read alike. */
#pragma once

/* DOORBELL_JIT. */
enum compiler_choice { COMPILER_AUTO, COMPILER_NATIVE, COMPILER_VENDOR, COMPILER_MISSPELLED };
enum compiler_choice chosen_compiler(void);

/* The driver API version to report, or 0 if DOORBELL_DRIVER_VERSION is no version. */
unsigned chosen_driver_version(void);

/* A value that means nothing has no effect, as with NVIDIA's driver. This tells the user. */
void variables_note_ignored(void);
