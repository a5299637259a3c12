/* The command. Programs run in a child process, so that after a crash or a hang it can still print the one at fault. */
#include "tests/libcuda/order/reduce.h"
#include "tests/libcuda/order/run.h"
#include "util/numbers.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, RUNS_TO_FAIL_AGAIN = 8 };

static const char usage[] = "usage: order [OPTION]...\n"
                            "  --seed N        the first program (1)\n"
                            "  --count N       how many programs to run (100)\n"
                            "  --seconds N     start no program after this long (no limit)\n"
                            "  --devices N     use 1 device, or 2 if there are two (2)\n"
                            "  --patience N    milliseconds until a call counts as blocked (2000)\n"
                            "  --failures N    stop after this many, or at a crash, hang or fault (1)\n"
                            "  --managed       use managed memory too, and only large buffers\n"
                            "  --reduce        cut each failing program down to a few calls\n"
                            "  --print         print the programs, and run nothing\n"
                            "  --without LIST  leave out these, separated by commas:";

static struct {
    uint32_t seed, count, seconds, devices, patience_ms, failures, features;
    bool reduce, print;
} options = {1, 100, UINT32_MAX, 2, 2000, 1, ~(1U << USE_MANAGED)};

/* Shared with the child */
static struct progress {
    uint32_t finished, steps;
    struct program program;
} * progress;

static time_t started;
static int failed_status; /* of the program that is being reduced */

static _Noreturn void refuse(const char *argument)
{
    fprintf(stderr, "order: cannot use \"%s\"\n%s", argument, usage);
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
        fprintf(stderr, " %s", feature_names[feature]);
    fputc('\n', stderr);
    exit(EXIT_USAGE);
}

static uint32_t positive_number(const char *text)
{
    char *end;
    unsigned long long number = strtoull(text, &end, DECIMAL);
    if (!isdigit((unsigned char)*text) || *end || !number || number > UINT32_MAX)
        refuse(text);
    return number;
}

static void leave_out(char *list)
{
    for (const char *name; (name = strsep(&list, ","));) {
        enum feature feature = 0;
        while (feature < FEATURE_COUNT && strcmp(name, feature_names[feature]) != 0)
            feature++;
        if (feature == FEATURE_COUNT)
            refuse(name);
        options.features &= ~(1U << feature);
    }
}

static void read_options(int count, char **arguments)
{
    static const struct option known[] = {
        {"seed", required_argument, NULL, 's'},
        {"count", required_argument, NULL, 'c'},
        {"seconds", required_argument, NULL, 't'},
        {"devices", required_argument, NULL, 'd'},
        {"patience", required_argument, NULL, 'p'},
        {"failures", required_argument, NULL, 'f'},
        {"without", required_argument, NULL, 'w'},
        {"reduce", no_argument, NULL, 'r'},
        {"print", no_argument, NULL, 'P'},
        {"managed", no_argument, NULL, 'm'},
        {0},
    };
    for (int option; (option = getopt_long(count, arguments, ":", known, NULL)) != -1;) {
        switch (option) {
        case 's': options.seed = positive_number(optarg); break;
        case 'c': options.count = positive_number(optarg); break;
        case 't': options.seconds = positive_number(optarg); break;
        case 'd': options.devices = positive_number(optarg); break;
        case 'p': options.patience_ms = positive_number(optarg); break;
        case 'f': options.failures = positive_number(optarg); break;
        case 'w': leave_out(optarg); break;
        case 'm': options.features |= 1U << USE_MANAGED; break;
        case 'r': options.reduce = true; break;
        case 'P': options.print = true; break;
        default: refuse(arguments[optind - 1]);
        }
    }
    if (optind < count)
        refuse(arguments[optind]);
}

static bool has_more_to_do(void)
{
    return progress->finished < options.count && time(NULL) - started < options.seconds;
}

static uint32_t features_for(unsigned devices)
{
    return options.features & ~((uint32_t)(devices < 2) << USE_DEVICES);
}

static void run_the_rest(UNUSED const struct program *unused)
{
    uint32_t features = features_for(runner_start(options.devices, options.patience_ms));
    do {
        generate(&progress->program, options.seed + progress->finished, features);
        progress->steps += progress->program.step_count;
        run_program(&progress->program);
        progress->finished++;
    } while (has_more_to_do());
}

static void repeat_quietly(const struct program *program)
{
    if (!freopen("/dev/null", "w", stdout))
        return;
    runner_start(options.devices, options.patience_ms);
    for (unsigned i = 0; i < RUNS_TO_FAIL_AGAIN; i++)
        run_program(program);
}

/* Gives the child's status. */
static int in_child(void (*function)(const struct program *), const struct program *program)
{
    int status;
    fflush(stdout);
    pid_t child = fork();
    if (!child) {
        function(program);
        exit(PASSED);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        perror("order");
        exit(EXIT_FAILURE);
    }
    return status;
}

static bool fails_alike(const struct program *program)
{
    return in_child(repeat_quietly, program) == failed_status;
}

static void report(struct program *program, int status)
{
    if (WIFSIGNALED(status))
        printf("the process died: %s\n", strsignal(WTERMSIG(status)));
    if (!program->step_count)
        return;
    failed_status = status;
    if (options.reduce)
        reduce(program, fails_alike);
    printf("seed %u failed%s:\n", program->seed, options.reduce ? ", and is reduced to" : "");
    print_program(stdout, program);
    printf("\n");
}

static void print_programs(struct program *program)
{
    for (uint32_t i = 0; i < options.count; i++) {
        generate(program, options.seed + i, features_for(options.devices));
        printf("seed %u:\n", program->seed);
        print_program(stdout, program);
    }
}

int main(int count, char **arguments)
{
    read_options(count, arguments);
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) {
        perror("order");
        return EXIT_FAILURE;
    }
    if (options.print) {
        print_programs(&progress->program);
        return EXIT_SUCCESS;
    }
    started = time(NULL);
    unsigned failures = 0;
    do {
        progress->program.step_count = 0;
        int status = in_child(run_the_rest, NULL);
        if (!status)
            break;
        report(&progress->program, status);
        progress->finished++;
        failures++;
        if (WIFSIGNALED(status) || WEXITSTATUS(status) >= CALL_HUNG) /* a real GPU gets no more work after these */
            break;
    } while (failures < options.failures && has_more_to_do());
    printf("%u programs with %u steps, %u failed\n", progress->finished, progress->steps, failures);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
