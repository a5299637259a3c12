/* --query-gpu and --query-compute-apps */
#include "nvml/smi/smi.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 256 };

struct query {
    struct column {
        const struct field *field;
        const char *title;
    } columns[MAX_COLUMNS];
    size_t count;
    bool has_header, has_units;
};

static void read_format(struct query *query, char *words)
{
    bool is_csv = false;
    char *position;
    for (char *word = strtok_r(words, ", ", &position); word; word = strtok_r(NULL, ", ", &position)) {
        if (!strcmp(word, "csv"))
            is_csv = true;
        else if (!strcmp(word, "noheader"))
            query->has_header = false;
        else if (!strcmp(word, "nounits"))
            query->has_units = false;
        else
            quit(EXIT_WRONG_ARGUMENT, "\"%s\" is no format; --format takes csv, noheader and nounits", word);
    }
    if (!is_csv)
        quit(EXIT_WRONG_ARGUMENT, "A query needs --format=csv");
}

static void read_columns(struct query *query, const struct field *table, char *names)
{
    char *position;
    for (char *name = strtok_r(names, ", ", &position); name; name = strtok_r(NULL, ", ", &position)) {
        const struct field *field = find_field(table, name);
        if (!field)
            quit(EXIT_WRONG_ARGUMENT, "Field \"%s\" is not a valid field to query.", name);
        if (query->count == MAX_COLUMNS)
            quit(EXIT_WRONG_ARGUMENT, "A query has at most %d fields", MAX_COLUMNS);
        query->columns[query->count++] =
            (struct column){field, strchr(name, '.') && !strstr(field->name, "bus_id") ? name : field->name};
    }
    if (!query->count)
        quit(EXIT_WRONG_ARGUMENT, "A query needs a list of fields, such as name,memory.used");
}

static void print_header(const struct query *query)
{
    for (size_t i = 0; i < query->count; i++) {
        printf("%s%s", i ? ", " : "", query->columns[i].title);
        if (query->columns[i].field->unit)
            printf(" [%s]", query->columns[i].field->unit);
    }
    putchar('\n');
}

static void print_cell(const char *text)
{
    bool is_quoted = strpbrk(text, ",\"");
    fputs(is_quoted ? "\"" : "", stdout);
    for (; *text; text++)
        printf("%s%c", *text == '"' ? "\"" : "", *text);
    fputs(is_quoted ? "\"" : "", stdout);
}

static void print_row(const struct query *query, struct subject subject)
{
    for (size_t i = 0; i < query->count; i++) {
        const struct field *field = query->columns[i].field;
        fputs(i ? ", " : "", stdout);
        print_cell(field->read ? field->read(subject).text : "[N/A]");
        if (field->read && field->unit && query->has_units)
            printf(" %s", field->unit);
    }
    putchar('\n');
}

void print_query(const struct gpus *gpus, const struct field *table, const char *names, const char *format,
                 bool is_first)
{
    struct query query = {.has_header = is_first, .has_units = true};
    struct nvml_process processes[MAX_PROCESSES];
    read_format(&query, strdupa(format));
    read_columns(&query, table, strdupa(names));
    if (query.has_header)
        print_header(&query);
    for (unsigned i = 0; i < gpus->count; i++) {
        if (table == gpu_fields)
            print_row(&query, (struct subject){gpus->items[i]});
        else
            for (unsigned j = 0, count = list_processes(gpus->items[i], processes); j < count; j++)
                print_row(&query, (struct subject){gpus->items[i], &processes[j]});
    }
}
