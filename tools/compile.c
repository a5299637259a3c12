/* `doorbell compile` is the driver's compiler, offline and without the cache. */
#include "image/fatbin.h"
#include "jit/jit.h"
#include "tools/command.h"
#include "util/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FEWEST_REGISTERS = 16, MOST_REGISTERS = 255, HIGHEST_LEVEL = 4 };

static bool is_same_file(const char *one, const char *other)
{
    struct stat first, second;
    return !stat(one, &first) && !stat(other, &second) && S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static struct jit_source read_source(const char *path, const char *output)
{
    char *text;
    size_t size;
    if (output && is_same_file(path, output))
        give_up("the output would overwrite %s", path);
    int failure = file_read(strcmp(path, "-") ? path : "/dev/stdin", IMAGE_MAX_BYTES, &text, &size);
    if (failure)
        give_up("cannot read %s: %s", path, strerror(failure));
    const char *suffix = strrchr(path, '.');
    if (image_identify(text, size) != IMAGE_PTX && suffix && !strcmp(suffix, ".cu"))
        give_up("%s is CUDA C++, not PTX; make PTX with `nvcc -ptx`", path);
    if (image_identify(text, size) != IMAGE_PTX)
        give_up("%s is not PTX: it is %s", path, image_describe(text, size));
    return (struct jit_source){path, text, size};
}

static const char *read_options(int count, char **arguments, struct jit_options *settings)
{
    enum { PRINT = 1, PRINT_PASSES, SERIALIZE, GPU, MAX_REGISTERS };
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'},
        {"verbose", no_argument, NULL, 'v'},
        {"print", no_argument, NULL, PRINT},
        {"print-passes", no_argument, NULL, PRINT_PASSES},
        {"serialize", no_argument, NULL, SERIALIZE},
        {"gpu", required_argument, NULL, GPU},
        {"max-registers", required_argument, NULL, MAX_REGISTERS},
        LAST_OPTIONS,
    };
    const char *output = NULL;
    for (int option; (option = next_option(count, arguments, ":o:O:v", options)) != -1;) {
        switch (option) {
        case 'o': output = strcmp(optarg, "-") ? optarg : "/dev/stdout"; break;
        case 'O': settings->unoptimized = !parse_number("-O", optarg, 0, HIGHEST_LEVEL); break;
        case 'v': settings->verbose = true; break;
        case PRINT: settings->print = true; break;
        case PRINT_PASSES: settings->print_passes = true; break;
        case SERIALIZE: settings->serialize = true; break;
        case GPU: settings->architecture = parse_target(optarg)->architecture; break;
        default: settings->max_registers = parse_number("--max-registers", optarg, FEWEST_REGISTERS, MOST_REGISTERS);
        }
    }
    if (optind == count)
        give_up("name a PTX file; see `doorbell compile --help`");
    if (!output && !settings->print && !settings->print_passes && !settings->verbose)
        give_up("say what to make: `-o FILE.cubin`, or `--print` for the SASS");
    return output;
}

static int compile(int count, char **arguments)
{
    struct jit_options settings = {0};
    const char *output = read_options(count, arguments, &settings);
    size_t source_count = count - optind;
    struct jit_source *sources = calloc(source_count, sizeof *sources);
    require_memory(sources);
    for (size_t index = 0; index < source_count; index++)
        sources[index] = read_source(arguments[optind + index], output);

    struct jit_result result;
    enum jit_status status = jit_compile(sources, source_count, &settings, &result);
    require_memory(status != JIT_OUT_OF_MEMORY);
    fputs(result.listing ?: "", stdout);
    fputs(result.info_log ?: "", stderr);
    fputs(result.error_log ?: "", stderr);
    fflush(stdout); /* the cubin may follow it */
    int failure = status == JIT_SUCCESS && output ? file_write(output, result.cubin, result.cubin_bytes) : 0;
    if (failure)
        give_up("cannot write %s: %s", output, strerror(failure));

    jit_result_free(&result);
    for (size_t index = 0; index < source_count; index++)
        free((char *)sources[index].text);
    free(sources);
    return status == JIT_SUCCESS ? EXIT_SUCCESS : EXIT_WRONG_INPUT;
}

const struct command compile_command = {
    .name = "compile",
    .summary = "compile PTX to a cubin with the native JIT",
    .help = "Usage: doorbell compile [OPTION]... FILE.ptx... -o FILE.cubin\n"
            "Compiles PTX with the driver's own JIT. Several files are linked into one cubin; - is standard input.\n\n"
            "  -o, --output FILE  write the cubin\n"
            "  --print            print the SASS\n"
            "  --print-passes     print the compiler's IR after each pass\n"
            "  -v, --verbose      report each kernel's registers, stack and spills\n"
            "  -O LEVEL           0 turns optimisation off; 1 to 4 are the default\n"
            "  --max-registers N  cap the registers of each thread\n"
            "  --serialize        make each instruction wait for the one before, to rule out a hazard\n"
            "  --gpu sm_90        the GPU to compile for, by architecture or card, such as sm_89 or rtx4090\n\n"
            "Exit status: 0, or 2 if the PTX is refused or a file cannot be used.\n",
    .main = compile,
};
