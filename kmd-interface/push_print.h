/* Push buffers and QMDs as text. */
#pragma once

#include "kmd-interface/abi/qmd.h"

#include <stdio.h>

/* One line for each method, with its fields by name. A run of inline data is one line, and so is an inline QMD. */
void push_print(FILE *out, const uint32_t *words, size_t count);

/* The fields that are not zero, on one line that is left open. */
void qmd_print(FILE *out, const struct qmd *qmd);

/* The same as lines of DOORBELL_DEBUG=push. Call them only if that topic is on. */
void push_trace(uint32_t token, const uint32_t *words, size_t count);
void qmd_trace(uint64_t address, const struct qmd *qmd);
