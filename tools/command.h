/* What the subcommands of `doorbell` share. */
#pragma once

#include "image/image.h"
#include "target/target.h"

#include <getopt.h>

enum { EXIT_WRONG_INPUT = 2 }; /* beside EXIT_FAILURE, which means that the answer is no */

struct command {
    const char *name, *summary, *help;
    int (*main)(int count, char **arguments); /* arguments[0] is the name */
};

extern const struct command run_command, check_command, trace_command, inspect_command, compile_command, cache_command,
    doctor_command, selftest_command;

/* Prints one line and exits with EXIT_WRONG_INPUT. */
PRINTF_LIKE(1, 2) _Noreturn void give_up(const char *format, ...);

/* These two exit if memory runs out. */
PRINTF_LIKE(1, 2) char *format_text(const char *format, ...);
void require_memory(bool is_there);

/* Every table of options ends with this. */
#define LAST_OPTIONS                  \
    {"help", no_argument, NULL, 'h'}, \
    {                                 \
        0                             \
    }

/* getopt_long, which itself deals with --help and with mistakes. `letters` begins with ":" or "+:". */
int next_option(int count, char **arguments, const char *letters, const struct option *options);

unsigned parse_number(const char *option, const char *text, unsigned least, unsigned most);

/* The architecture of `--gpu sm_90`, `9.0` or `h100`. For other text the first gives 0, and the second exits. */
unsigned architecture_named(const char *text);
unsigned parse_gpu(const char *text);
/* The same for a GPU that must have a row. */
const struct target *parse_target(const char *text);

/* A file for what a command has to tell of another. It stays as it was unless that one starts. */
struct report_file {
    const char *path;
    int fd;
    bool is_new, is_regular;
};

/* It exits if the file cannot be written. One of the other two follows: the first gives 0 or an errno value. */
struct report_file report_file_open(const char *path);
int report_file_empty(const struct report_file *file);
void report_file_abandon(const struct report_file *file);

/* Such as "1.5 MiB". */
struct size_text {
    char text[sizeof "1023.9 bytes"];
};
struct size_text format_size(uint64_t bytes);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* The folder with our libraries: that of the command in a build, and LIBDIR/doorbell in an installation. */
const char *stack_folder(void);
