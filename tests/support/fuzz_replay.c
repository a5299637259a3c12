/* fuzz_NAME FILE...: gives each file to a fuzz target, as for a finding under a debugger. It needs no libFuzzer. */
#include "tests/support/fuzz.h"
#include "util/file.h"

#include <error.h>
#include <stdlib.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        char *bytes;
        size_t size;
        int problem = file_read(paths[i], GIB, &bytes, &size);
        if (problem)
            error(EXIT_FAILURE, problem, "%s", paths[i]);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
        free(bytes);
    }
    return EXIT_SUCCESS;
}
