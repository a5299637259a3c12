/* The `doorbell` command: finds the subcommand, and deals with help and mistakes for all of them. */
#include "tools/command.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command *const commands[] = {&run_command,     &check_command, &trace_command,  &inspect_command,
                                                 &compile_command, &cache_command, &doctor_command, &selftest_command};
static const struct command *current;

void give_up(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);
    for (char *letter = text; letter && (letter = strpbrk(letter, "\r\n\033"));)
        *letter = '?';
    fflush(stdout);
    fprintf(stderr, "doorbell%s%s: %s\n", current ? " " : "", current ? current->name : "", text ? text : format);
    _exit(EXIT_WRONG_INPUT);
}

int next_option(int count, char **arguments, const char *letters, const struct option *options)
{
    int before = optind, option = getopt_long(count, arguments, letters, options, NULL);
    if (option == 'h' || (option == '?' && optopt == 'h')) {
        fputs(current->help, stdout);
        exit(EXIT_SUCCESS);
    }
    /* Within a run of letters, getopt stays on the argument. */
    const char *text = arguments[optind == before ? optind : optind - 1];
    if (option == ':')
        give_up("%s needs a value", text);
    if (option != -1 && option != '?' && optarg == text && !strcmp(optarg, "--"))
        give_up("%s needs a value", arguments[optind - 2]);
    if (option == '?')
        give_up("unknown option '%s'; see `doorbell %s --help`", text, current->name);
    return option;
}

static void print_help(void)
{
    puts("Usage: doorbell COMMAND [ARGUMENT]...\nAn open CUDA stack: a replacement for libcuda and libcudart.\n");
    for (size_t index = 0; index < COUNT_OF(commands); index++)
        printf("  %-10s%s\n", commands[index]->name, commands[index]->summary);
    puts("\n`doorbell COMMAND --help` tells more, and `doorbell --version` gives the release.");
}

static int dispatch(int count, char **arguments)
{
    const char *word = arguments[0];
    for (size_t index = 0; index < COUNT_OF(commands); index++) {
        if (!strcmp(word, commands[index]->name)) {
            current = commands[index];
            return current->main(count, arguments);
        }
    }
    if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help"))
        print_help();
    else if (!strcmp(word, "--version"))
        puts("doorbell " DOORBELL_VERSION);
    else
        give_up("unknown command '%s'; see `doorbell --help`", word);
    return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
    if (count < 2)
        give_up("no command given; see `doorbell --help`");
    bool asks_help = count > 2 && !strcmp(arguments[1], "help");
    int status = asks_help ? dispatch(2, (char *[]){arguments[2], "--help", NULL}) : dispatch(count - 1, arguments + 1);
    if (fflush(stdout) || ferror(stdout))
        give_up("cannot write the output: %m");
    return status;
}
