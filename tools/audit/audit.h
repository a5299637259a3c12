/* The parts of the audit library. The loader calls it under its own lock, so its state needs none. */
#pragma once

#include "tools/audit/bare.h"

#include <link.h>

/* The value of the object's entry in its dynamic section, or 0. */
static inline uint64_t dynamic_value(const struct link_map *object, int64_t tag)
{
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* ---- search.c ---- */

struct search {
    const char *name, *library_path;
    const struct link_map *requester; /* may be NULL for search_list */
    const char *ignored_folder;       /* of `library_path` */
    struct path found;
};

/* Finds the file that the loader would take for the name, which may be a path. */
bool search_as_loader(struct search *search);

/* Looks in the folders of a list such as LD_LIBRARY_PATH, which may be NULL. */
bool search_list(struct search *search, const char *list, const struct link_map *owner);

/* ---- runtime_version.c ---- */

enum { NO_RUNTIME = 0, UNREADABLE_VERSION = -1 };

/* What the library's cudaRuntimeGetVersion would answer. NO_RUNTIME if it has none, or is a copy of ours. */
int runtime_version(const char *path);

/* ---- static_tls.c ---- */

void static_tls_begin(char **arguments, char **variables);

/* Counts an object that the program loads at its start. It may start the program anew, and then does not return. */
void static_tls_add(const struct link_map *object);
