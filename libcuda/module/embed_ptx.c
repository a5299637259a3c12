/* A build step: compiles a PTX file of the driver's own with our JIT, and writes its cubins as C arrays.
 *
 *     embed_ptx NAME MAX_REGISTERS INPUT.ptx OUTPUT.c
 *
 * defines `const unsigned char *const NAME_cubins[]`, with an element for each row of `target_table`, which is no cubin
 * unless the row is offered. 0 registers means no cap. */
#include "jit/jit.h"
#include "util/numbers.h"

#include <stdio.h>
#include <stdlib.h>

enum { BYTES_PER_LINE = 24 };
enum argument { NAME = 1, MAX_REGISTERS, INPUT, OUTPUT, ARGUMENT_COUNT };

static bool write_arrays(const char *path, const char *name, const struct jit_result results[TARGET_COUNT])
{
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    fputs("#include <stddef.h>\n", file);
    for (unsigned row = 0; row < TARGET_COUNT; row++) {
        const unsigned char *bytes = results[row].cubin;
        fprintf(file, "\nstatic _Alignas(max_align_t) const unsigned char cubin_%u[] = {", row);
        for (size_t i = 0; i < results[row].cubin_bytes; i++)
            fprintf(file, "%s%u,", i % BYTES_PER_LINE ? "" : "\n", bytes[i]);
        fputs(bytes ? "\n};\n" : "0};\n", file);
    }
    fprintf(file, "\nconst unsigned char *const %s_cubins[] = {", name);
    for (unsigned row = 0; row < TARGET_COUNT; row++)
        fprintf(file, "cubin_%u,", row);
    fputs("};\n", file);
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
    const struct jit_source source = {arguments[INPUT], text, length};
    struct jit_result results[TARGET_COUNT] = {0};
    bool done = true;
    for (unsigned row = 0; done && row < TARGET_COUNT; row++) {
        if (!target_table[row].is_offered)
            continue;
        options.architecture = target_table[row].architecture;
        done = jit_compile(&source, 1, &options, &results[row]) == JIT_SUCCESS;
        if (!done)
            fprintf(stderr, "for sm_%u: %s\n", options.architecture, results[row].error_log ?: "out of memory");
    }
    if (done && !write_arrays(arguments[OUTPUT], arguments[NAME], results)) {
        perror(arguments[OUTPUT]);
        done = false;
    }
    for (unsigned row = 0; row < TARGET_COUNT; row++)
        jit_result_free(&results[row]);
    free(text);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
