#include "util/variable.h"

#include "util/log.h"
#include "util/numbers.h"

#include <string.h>

const char *variable_clean(const char *value, char room[PATH_MAX])
{
    size_t length = value ? strlen(value) : 0;
    if (length && length <= PATH_MAX && value[length - 1] == '\r') {
        *(char *)mempcpy(room, value, length - 1) = '\0';
        value = room;
    }
    return length && *value ? value : NULL;
}

bool variable_equals(const char *name, const char *word)
{
    return !strcmp(VARIABLE(name) ?: "", word);
}

bool variable_is_on(const char *name)
{
    return strtol(VARIABLE(name) ?: "", NULL, DECIMAL) != 0;
}

void variable_note_unless_number(const char *name)
{
    const char *value = VARIABLE(name);
    char *end;
    if (value && !strtol(value, &end, DECIMAL) && end == value)
        log_note("%s=%s is not a number, so it counts as 0; use 1", name, value);
}
