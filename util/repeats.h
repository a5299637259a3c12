/* Counts the lines of the log that repeat an earlier one, or differ from it only in addresses. */
#pragma once

#include "util/macros.h"

/* Says whether the line is a repeat. Once the table is full, no new line is one. */
bool repeats_note(const char *line);

/* Reports each line that was repeated, in the order of their first appearance. After this no line is a repeat. */
void repeats_end(void (*report)(const char *line, size_t count));
