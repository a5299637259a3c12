/* What the files of the library share. It knows the machine only through softgpu_survey. */
#pragma once

#include "nvml/nvml.h"
#include "softgpu/machine/survey.h"

struct nvml_device {
    unsigned index;
};

extern struct nvml_device nvml_devices[CHIP_MAX_GPUS];
extern const struct settings *_Atomic machine; /* valid once a check has passed */

MUST_CHECK enum nvml_result check_started(void);
MUST_CHECK enum nvml_result check_device(const struct nvml_device *device);
MUST_CHECK enum nvml_result survey_device(const struct nvml_device *device, struct survey *survey);
MUST_CHECK enum nvml_result answer_text(char *to, unsigned bytes, const char *text);

#define TRY(call)                        \
    do {                                 \
        enum nvml_result tried = (call); \
        if (tried != NVML_SUCCESS)       \
            return tried;                \
    } while (0)

#define ANSWER(pointer, ...) ((pointer) ? (*(pointer) = (__VA_ARGS__), NVML_SUCCESS) : NVML_INVALID_ARGUMENT)

/* Exports a function of the same file under a second name. */
#define ALSO_NAMED(function, name) EXPORT __typeof__(function)(name) __attribute__((alias(#function)))
