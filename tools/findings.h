/* The findings of `doorbell check`: they are folded, suppressed, printed and counted here. */
#pragma once

#include "util/macros.h"

/* Exits if the file cannot be read or has a wrong line. */
void findings_read_suppressions(const char *path);

/* Takes bytes as they come from the FIFO, and prints each new finding on stderr. */
void findings_receive(const char *bytes, size_t count);

/* Prints the last line, and gives the number of findings. */
size_t findings_summarise(void);
void findings_print_json(int command_status);
