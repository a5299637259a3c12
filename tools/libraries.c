#include "tools/libraries.h"

#include "tools/command.h"
#include "util/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_READ = 256 << 20 }; /* ours and the stub are smaller */

char *find_in_output(const char *command, const char *marker)
{
    FILE *output = popen(command, "re");
    char *line = NULL, *rest = NULL;
    size_t capacity = 0;
    while (output && getline(&line, &capacity, output) > 0) {
        const char *found = rest ? NULL : strstr(line, marker);
        if (found)
            rest = format_text("%.*s", (int)strcspn(found + strlen(marker), "\n"), found + strlen(marker));
    }
    if (output)
        pclose(output);
    free(line);
    return rest;
}

static char *search_variable(const char *variable, const char *separators, const char *soname, bool lists_folders)
{
    char *list = format_text("%s", getenv(variable) ?: ""), *rest = list, *found = NULL;
    bool is_empty = !*list;
    for (char *item; !found && !is_empty && (item = strsep(&rest, separators));) {
        char *path = lists_folders ? format_text("%s/%s", *item ? item : ".", soname) : format_text("%s", item);
        if (!strncmp(basename(path), soname, strlen(soname)) && !access(path, R_OK))
            found = realpath(path, NULL);
        free(path);
    }
    free(list);
    return found;
}

static char *search_system(const char *soname)
{
    char *marker = format_text("\t%s (libc6,x86-64", soname);
    char *rest = find_in_output("PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null", marker);
    char *found = rest && strchr(rest, '/') ? realpath(strchr(rest, '/'), NULL) : NULL;
    free(marker);
    free(rest);
    return found;
}

static bool mentions(const char *bytes, size_t size, const char *text)
{
    return memmem(bytes, size, text, strlen(text));
}

/* The toolkit's stub has the driver's symbols but never opens a device. */
static enum library_origin origin_of(const char *path, bool is_driver)
{
    char *bytes;
    size_t size;
    if (file_read(path, LARGEST_READ, &bytes, &size))
        return LIBRARY_NVIDIA;
    enum library_origin origin = LIBRARY_NVIDIA;
    if (mentions(bytes, size, "DOORBELL_"))
        origin = LIBRARY_OURS;
    else if (is_driver && !mentions(bytes, size, "/dev/nvidia") && !strstr(path, "/wsl/"))
        origin = LIBRARY_STUB;
    free(bytes);
    return origin;
}

struct library find_library(const char *soname)
{
    char *path = search_variable("LD_PRELOAD", ": ", soname, false)
                     ?: search_variable("LD_LIBRARY_PATH", ":;", soname, true)
                            ?: search_system(soname);
    if (!path)
        return (struct library){LIBRARY_MISSING, NULL, ""};
    const char *suffix = strstr(basename(path), ".so.");
    return (struct library){origin_of(path, !strcmp(soname, "libcuda.so.1")), path,
                            suffix ? suffix + strlen(".so.") : ""};
}
