/* rewrite IN.cubin OUT.cubin: passes a cubin through the reader and the writer, and prints what the reader saw. */
#include "image/cubin.h"
#include "util/file.h"

#include <stdio.h>
#include <stdlib.h>

static void print_kernel(const struct cubin_kernel *kernel)
{
    printf(
        "kernel %s REG:%u STACK:%u SHARED:%u BANK0:%u barriers:%u threads:%u required:%u cluster:%u,%u,%u,%d bank2:%d",
        kernel->name, kernel->registers, kernel->stack_bytes, kernel->shared_bytes,
        kernel->parameter_base + kernel->parameter_bytes, kernel->barriers, kernel->max_threads[0],
        kernel->required_threads[0], kernel->cluster_size[0], kernel->cluster_size[1], kernel->cluster_size[2],
        kernel->explicit_cluster, kernel->own_bank != CUBIN_NONE);
    for (uint32_t index = 0; index < kernel->parameter_count; index++)
        printf(" %u+%u", kernel->parameters[index].offset, kernel->parameters[index].size);
    putchar('\n');
}

static void print_cubin(const struct cubin *cubin)
{
    printf("sm_%u%s from compute_%u\n", cubin->target.architecture, image_variant_suffix(cubin->target.variant),
           cubin->ptx_architecture);
    for (uint32_t index = 0; index < cubin->kernel_count; index++)
        print_kernel(&cubin->kernels[index]);
    for (const struct cubin_symbol *symbol = cubin->symbols; symbol < cubin->symbols + cubin->symbol_count; symbol++)
        if (symbol->kind == CUBIN_VARIABLE && symbol->section != CUBIN_NONE)
            printf("variable %s size:%lu bank:%u zero:%d managed:%d\n", symbol->name, symbol->size,
                   cubin->sections[symbol->section].bank, !cubin->sections[symbol->section].data, symbol->is_managed);
    for (const struct cubin_section *in = cubin->sections; in < cubin->sections + cubin->section_count; in++)
        for (const struct cubin_relocation *at = in->relocations; at < in->relocations + in->relocation_count; at++)
            printf("relocation %u %s+%ld at %lu\n", at->type, cubin->symbols[at->symbol].name, at->addend, at->offset);
}

int main(int count, char **arguments)
{
    char *input;
    void *output;
    size_t input_size, output_size;
    struct cubin cubin;
    struct image_error error;
    if (count != 3 || file_read(arguments[1], IMAGE_MAX_BYTES, &input, &input_size))
        return 2;
    if (!cubin_read(input, input_size, &cubin, &error) || !cubin_write(&cubin, &output, &output_size, &error)) {
        fprintf(stderr, "%s\n", error.text);
        exit(1);
    }
    print_cubin(&cubin);
    bool measured = image_measure(input) == input_size && image_measure(output) == output_size;
    int failure = file_write(arguments[2], output, output_size);
    cubin_free(&cubin);
    free(input);
    free(output);
    return failure || !measured;
}
