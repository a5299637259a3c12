/* nvidia-smi for the software GPU. It knows only what NVML tells it. */
#pragma once

#include "nvml/nvml.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* The statuses of NVIDIA's command */
enum { EXIT_WRONG_ARGUMENT = 2, EXIT_NOT_FOUND = 6, EXIT_NO_DRIVER = 9 };
enum { MAX_GPUS = 32, MAX_PROCESSES = 1024 };

struct gpus {
    struct nvml_device *items[MAX_GPUS];
    unsigned count;
};

PRINTF_LIKE(2, 3) _Noreturn void quit(int status, const char *format, ...);

/* ---- fields.c ---- */

/* What a row is about. A row of a GPU has no process. */
struct subject {
    struct nvml_device *gpu;
    const struct nvml_process *process;
};

struct value {
    char text[PATH_MAX];
};

struct field {
    const char *name, *alias, *unit;
    struct value (*read)(struct subject subject); /* NULL for one that has no meaning here */
};

/* Each ends with a field that has no name. */
extern const struct field gpu_fields[], process_fields[];

/* A field of the table by either name, or NULL. */
const struct field *find_field(const struct field *table, const char *name);
struct value gpu_value(struct nvml_device *gpu, const char *name);
struct value process_name(struct subject subject);
unsigned list_processes(struct nvml_device *gpu, struct nvml_process processes[MAX_PROCESSES]);

/* ---- query.c ---- */

/* Prints the fields of a comma list as CSV: of each GPU, or of each process on one. */
void print_query(const struct gpus *gpus, const struct field *table, const char *names, const char *format,
                 bool is_first);

/* ---- tables.c ---- */

void print_list(const struct gpus *gpus);
void print_summary(const struct gpus *gpus);
void print_topology(const struct gpus *gpus);
void print_peer_status(const struct gpus *gpus, const char *letter);
