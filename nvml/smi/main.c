/* The command line of nvidia-smi. */
#include "nvml/smi/smi.h"
#include "util/numbers.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MILLISECONDS_PER_SECOND = 1000, NANOSECONDS_PER_MILLISECOND = 1000000, DEFAULT_LOOP_SECONDS = 5 };

static const char help[] = "nvidia-smi for Doorbell's software GPU\n\n"
                           "  (no option)                the table of GPUs and processes\n"
                           "  -L, --list-gpus            one line for each GPU\n"
                           "  --query-gpu=LIST           fields of each GPU; see --help-query-gpu\n"
                           "  --query-compute-apps=LIST  fields of each process; see --help-query-compute-apps\n"
                           "  --format=csv[,noheader][,nounits]\n"
                           "  -i, --id=LIST              only these GPUs, by index, UUID or PCI address\n"
                           "  -l, --loop[=SECONDS]       repeat; -lms or --loop-ms counts milliseconds\n"
                           "  topo -m                    how the GPUs are connected\n"
                           "  topo -p2p r|w|n|a|p        what they can do to each other\n";

struct request {
    const struct field *table; /* of a query */
    const char *fields, *format, *peer_question;
    char *ids;
    bool lists, shows_matrix;
    long loop_milliseconds;
};

/* NVIDIA's command reports errors on stdout. */
void quit(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    exit(status);
}

static bool is_number(const char *text)
{
    return text && *text && strlen(text) < sizeof "99999999" && !text[strspn(text, "0123456789")];
}

static long read_period(const char *text, long unit_milliseconds)
{
    if (!is_number(text) || !strtol(text, NULL, DECIMAL))
        quit(EXIT_WRONG_ARGUMENT, "A loop needs a whole number above 0, not \"%s\"", text);
    return strtol(text, NULL, DECIMAL) * unit_milliseconds;
}

static _Noreturn void list_fields(const struct field *table)
{
    for (const struct field *field = table; field->name; field++)
        if (field->read)
            printf("\"%s\"\n", field->name);
    quit(EXIT_SUCCESS, "\nFields that have no meaning for a software GPU, such as temperature.gpu, give [N/A].");
}

static struct request read_request(int count, char **arguments)
{
    enum { GPU_QUERY = 1, PROCESS_QUERY, GPU_HELP, PROCESS_HELP, FORMAT, LOOP_MS, PEERS };
    static const struct option options[] = {
        {"query-gpu", required_argument, NULL, GPU_QUERY},
        {"query-compute-apps", required_argument, NULL, PROCESS_QUERY},
        {"help-query-gpu", no_argument, NULL, GPU_HELP},
        {"help-query-compute-apps", no_argument, NULL, PROCESS_HELP},
        {"format", required_argument, NULL, FORMAT},
        {"list-gpus", no_argument, NULL, 'L'},
        {"id", required_argument, NULL, 'i'},
        {"loop", optional_argument, NULL, 'l'},
        {"loop-ms", required_argument, NULL, LOOP_MS},
        {"lms", required_argument, NULL, LOOP_MS},
        {"matrix", no_argument, NULL, 'm'},
        {"p2p", required_argument, NULL, PEERS},
        {"help", no_argument, NULL, 'h'},
        {NULL},
    };
    struct request request = {.format = ""};
    opterr = 0;
    for (int option; (option = getopt_long_only(count, arguments, "Lhi:l::m", options, NULL)) != -1;) {
        switch (option) {
        case GPU_QUERY:
        case PROCESS_QUERY:
            request.table = option == GPU_QUERY ? gpu_fields : process_fields;
            request.fields = optarg;
            break;
        case GPU_HELP: list_fields(gpu_fields);
        case PROCESS_HELP: list_fields(process_fields);
        case FORMAT: request.format = optarg; break;
        case 'L': request.lists = true; break;
        case 'i': request.ids = optarg; break;
        case 'l':
            if (!optarg && is_number(arguments[optind]))
                optarg = arguments[optind++];
            request.loop_milliseconds = optarg ? read_period(optarg, MILLISECONDS_PER_SECOND)
                                               : (long)DEFAULT_LOOP_SECONDS * MILLISECONDS_PER_SECOND;
            break;
        case LOOP_MS: request.loop_milliseconds = read_period(optarg, 1); break;
        case 'm': request.shows_matrix = true; break;
        case PEERS: request.peer_question = optarg; break;
        case 'h': quit(EXIT_SUCCESS, "%s", help);
        default:
            quit(EXIT_WRONG_ARGUMENT, "%s is not supported, or lacks its value; see nvidia-smi -h",
                 arguments[optind - 1]);
        }
    }
    bool is_topology = optind < count && !strcmp(arguments[optind], "topo");
    if (optind + is_topology < count)
        quit(EXIT_WRONG_ARGUMENT, "%s is not supported; see nvidia-smi -h", arguments[optind + is_topology]);
    if (is_topology != (request.shows_matrix || request.peer_question))
        quit(EXIT_WRONG_ARGUMENT, "Use `topo -m` or `topo -p2p r`");
    return request;
}

/* No list means all. */
static struct gpus choose_gpus(char *ids)
{
    struct gpus gpus = {0};
    char *position;
    while (!ids && !nvmlDeviceGetHandleByIndex_v2(gpus.count, &gpus.items[gpus.count]))
        gpus.count++;
    for (char *id = ids ? strtok_r(ids, ",", &position) : NULL; id; id = strtok_r(NULL, ",", &position)) {
        if (gpus.count == MAX_GPUS)
            quit(EXIT_WRONG_ARGUMENT, "-i takes at most %d GPUs", MAX_GPUS);
        struct nvml_device **gpu = &gpus.items[gpus.count++];
        if (is_number(id) ? nvmlDeviceGetHandleByIndex_v2(strtoul(id, NULL, DECIMAL), gpu)
                          : nvmlDeviceGetHandleByUUID(id, gpu) && nvmlDeviceGetHandleByPciBusId_v2(id, gpu))
            quit(EXIT_NOT_FOUND, "No devices were found");
    }
    return gpus;
}

int main(int count, char **arguments)
{
    struct request request = read_request(count, arguments);
    if (nvmlInit_v2())
        quit(EXIT_NO_DRIVER, "There is no software GPU; start this command with `doorbell run --soft --explain`");
    struct gpus gpus = choose_gpus(request.ids);
    const struct timespec period = {request.loop_milliseconds / MILLISECONDS_PER_SECOND,
                                    request.loop_milliseconds % MILLISECONDS_PER_SECOND * NANOSECONDS_PER_MILLISECOND};
    for (bool is_first = true;; is_first = false) {
        if (request.table)
            print_query(&gpus, request.table, request.fields, request.format, is_first);
        else if (request.lists)
            print_list(&gpus);
        else if (request.peer_question)
            print_peer_status(&gpus, request.peer_question);
        else if (request.shows_matrix)
            print_topology(&gpus);
        else
            print_summary(&gpus);
        if (fflush(stdout))
            return EXIT_FAILURE;
        if (!request.loop_milliseconds)
            return EXIT_SUCCESS;
        nanosleep(&period, NULL);
    }
}
