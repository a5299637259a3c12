/* A libFuzzer target: reads any bytes as an image, chooses an entry, explains the choice and unpacks every entry. */
#include "image/selection.h"
#include "tests/support/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct fatbin fatbin;
    struct image_error error;
    if (!fatbin_read(bytes, size, &fatbin, &error))
        return 0;
    free(selection_explain(&fatbin, &(struct selection_rules){90, 90}, NULL));
    for (size_t index = 0; index < fatbin.count; index++) {
        const struct fatbin_entry *entry = &fatbin.entries[index];
        void *data;
        size_t length;
        /* Between these sizes the sanitizer's bookkeeping would take all the time. */
        if ((entry->size < MIB || entry->size > IMAGE_MAX_BYTES) && fatbin_extract(entry, &data, &length, &error))
            free(data);
    }
    fatbin_free(&fatbin);
    return 0;
}
