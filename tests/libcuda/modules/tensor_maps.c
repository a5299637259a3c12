/* Repeats the calls that tensor-maps.txt recorded on NVIDIA's driver, and compares every byte. */
#include "tests/support/driver.h"

enum { AXES = 5, WORDS = 32, DECIMAL = 10, HEXADECIMAL = 16 };

static char *cursor;

static long long next(int base)
{
    return strtoll(cursor, &cursor, base);
}

#define READ(array, count)            \
    for (int i = 0; i < (count); i++) \
    (array)[i] = next(DECIMAL)

static CUresult encode(CUtensorMap *map, bool is_tiled)
{
    enum field { TYPE, RANK, INTERLEAVE, SWIZZLE, PROMOTION, FILL, ADDRESS, FIELDS };
    cuuint64_t fields[FIELDS], sizes[AXES] = {0}, strides[AXES] = {0};
    cuuint32_t steps[AXES] = {0}, box[AXES] = {0};
    int lower[AXES] = {0}, upper[AXES] = {0};
    READ(fields, FIELDS);
    int axes = fields[RANK] < AXES ? fields[RANK] : AXES;
    READ(sizes, axes);
    READ(strides, axes - 1);
    READ(steps, axes);
    if (is_tiled) {
        READ(box, axes);
        return cuTensorMapEncodeTiled(map, fields[TYPE], fields[RANK], (void *)fields[ADDRESS], sizes, strides, box,
                                      steps, fields[INTERLEAVE], fields[SWIZZLE], fields[PROMOTION], fields[FILL]);
    }
    READ(lower, axes - 2);
    READ(upper, axes - 2);
    READ(box, 2);
    return cuTensorMapEncodeIm2col(map, fields[TYPE], fields[RANK], (void *)fields[ADDRESS], sizes, strides, lower,
                                   upper, box[0], box[1], steps, fields[INTERLEAVE], fields[SWIZZLE], fields[PROMOTION],
                                   fields[FILL]);
}

static bool check_row(char *row)
{
    CUtensorMap map;
    uint32_t words[WORDS];
    memset(&map, -1, sizeof map);
    cursor = strchr(row, ' ');
    CUresult result = encode(&map, row[0] == 't');
    cursor = strchr(row, '=') + 1;
    if (!CHECK_EQUAL(result, next(DECIMAL)))
        return false;
    if (result)
        return CHECK_CONTAINS(new_log_text(), "in a tensor map");
    memcpy(words, &map, sizeof words);
    for (int i = 0; i < WORDS; i++)
        if (!CHECK_EQUAL(words[i], next(HEXADECIMAL)))
            return false;

    CUtensorMap wanted = map;
    wanted.opaque[0] = 1 << 20;
    return CHECK_EQUAL(cuTensorMapReplaceAddress(&map, (void *)wanted.opaque[0]), CUDA_SUCCESS) &&
           CHECK(!memcmp(map.opaque, wanted.opaque, sizeof map.opaque));
}

int main(int count, char **arguments)
{
    capture_log();
    use_primary_context();
    FILE *file = fopen(arguments[count - 1], "r");
    for (char row[BUFSIZ]; file && fgets(row, sizeof row, file);)
        if (row[0] != '#' && !check_row(row))
            fprintf(stderr, "  in: %s", row);
    return check_summary();
}
