/* A build step: compiles a PTX file of the driver's own with our JIT, and writes the cubin as a C array.
 *
 *     embed_ptx NAME MAX_REGISTERS INPUT.ptx OUTPUT.c
 *
 * defines `const unsigned char NAME_cubin[]` and `const size_t NAME_cubin_bytes`. 0 registers means no cap. */
#include "jit/jit.h"
#include "util/numbers.h"

#include <stdio.h>
#include <stdlib.h>

enum { BYTES_PER_LINE = 24 };
enum argument { NAME = 1, MAX_REGISTERS, INPUT, OUTPUT, ARGUMENT_COUNT };

static bool write_array(const char *path, const char *name, const unsigned char *bytes, size_t count)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    fprintf(file, "#include <stddef.h>\n\nconst size_t %s_cubin_bytes = %zu;\n", name, count);
    fprintf(file, "_Alignas(max_align_t) const unsigned char %s_cubin[] = {", name);
    for (size_t i = 0; i < count; i++)
        fprintf(file, "%s%u,", i % BYTES_PER_LINE ? "" : "\n", bytes[i]);
    fputs("\n};\n", file);
    bool failed = ferror(file);
    return !fclose(file) && !failed;
}

int main(int count, char **arguments)
{
    if (count != ARGUMENT_COUNT) {
        fputs("usage: embed_ptx NAME MAX_REGISTERS INPUT.ptx OUTPUT.c\n", stderr);
        return EXIT_FAILURE;
    }
    char *text = NULL;
    size_t capacity = 0;
    FILE *input = fopen(arguments[INPUT], "r");
    ssize_t length = input ? getdelim(&text, &capacity, '\0', input) : -1;
    if (length < 0) {
        perror(arguments[INPUT]);
        return EXIT_FAILURE;
    }
    fclose(input);

    struct jit_options options = {.max_registers = strtoul(arguments[MAX_REGISTERS], NULL, DECIMAL),
                                  .export_functions = true};
    struct jit_result result;
    bool done = jit_compile(&(struct jit_source){arguments[INPUT], text, length}, 1, &options, &result) == JIT_SUCCESS;
    if (!done) {
        fprintf(stderr, "%s\n", result.error_log ? result.error_log : "out of memory");
    } else if (!write_array(arguments[OUTPUT], arguments[NAME], result.cubin, result.cubin_bytes)) {
        perror(arguments[OUTPUT]);
        done = false;
    }
    jit_result_free(&result);
    free(text);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
