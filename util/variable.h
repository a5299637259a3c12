/* Environment variables, as users set them. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>

/* The value, until the enclosing block ends, or NULL if it is unset or empty. It has lost the carriage return that a
 * file of variables with CRLF line ends leaves on it. */
#define VARIABLE(name) variable_clean(getenv(name), (char[PATH_MAX]){0})

/* The same for one that names a file or shows the process's insides, which a privileged program must not heed. */
#define GUARDED_VARIABLE(name) variable_clean(secure_getenv(name), (char[PATH_MAX]){0})

const char *variable_clean(const char *value, char room[PATH_MAX]);

bool variable_equals(const char *name, const char *word);

/* Whether a switch starts with a number other than 0, which is how NVIDIA's driver reads it. */
bool variable_is_on(const char *name);

/* Logs a switch that is set but starts with no number. */
void variable_note_unless_number(const char *name);
