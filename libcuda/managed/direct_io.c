#include "libcuda/managed/direct_io.h"

#include "util/file.h"
#include "util/numbers.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* NVIDIA's module does not count its pages there. */
static bool has_registered_buffers(void)
{
    static const char label[] = "\nVmPin:";
    char *status;
    size_t bytes;
    if (file_read("/proc/self/status", MIB, &status, &bytes))
        return true;
    const char *line = strstr(status, label);
    bool has_some = line && strtoul(line + strlen(label), NULL, DECIMAL);
    free(status);
    return has_some;
}

static bool has_direct_file(void)
{
    DIR *folder = opendir("/proc/self/fd");
    bool has_one = !folder;
    for (const struct dirent *entry; !has_one && (entry = readdir(folder));) {
        int flags = *entry->d_name == '.' ? 0 : fcntl((int)strtol(entry->d_name, NULL, DECIMAL), F_GETFL);
        has_one = flags > 0 && flags & O_DIRECT;
    }
    if (folder)
        closedir(folder);
    return has_one;
}

bool direct_io_is_possible(void)
{
    return has_registered_buffers() || has_direct_file();
}
