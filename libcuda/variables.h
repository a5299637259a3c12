/* The values of environment variables, as users write them. */
#pragma once

#include <stdbool.h>

/* A value from a file with CRLF line ends has a carriage return after it. */
bool variable_is_word(const char *value, const char *word);

/* A value that means nothing has no effect, as with NVIDIA's driver. This tells the user. */
void variables_note_ignored(void);
