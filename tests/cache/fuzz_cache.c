/* A libFuzzer target: reads any bytes as an entry of the cache, under the name that they claim. */
#include "cache/entry.h"
#include "tests/support/fuzz.h"
#include "util/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cache_entry_header header = {0};
    char name[CACHE_NAME_SIZE];
    void *data;
    memcpy(&header, bytes, MIN(size, sizeof header));
    cache_name_entry(header.key, name);
    int fd = memfd_create("entry", MFD_CLOEXEC);
    if (fchmod(fd, S_IRUSR) || file_write_exactly(fd, bytes, size) || lseek(fd, 0, SEEK_SET))
        abort();
    if (!cache_read_entry(fd, name, CACHE_DEFAULT_LIMIT, &header, &data)) {
        if (header.size != size - sizeof header || memcmp(data, bytes + sizeof header, header.size) != 0)
            abort();
        free(data);
    }
    close(fd);
    return 0;
}
