/* `doorbell run` names this library in LD_AUDIT, and the loader then asks it about each library that a program wants.
 * It answers with ours for libcuda, libcudart and libcupti, whether they are wanted by name or by path. They take the
 * very place that NVIDIA's would have had, so symbols resolve as they always did, and a process that wants none gets
 * none.
 */
#include "tools/audit/audit.h"

#include "tools/audit/name.h"
#include "util/numbers.h"

#include <cuda_runtime_api.h>

static struct path stack;        /* the folder of this library, and of ours */
static struct path library_path; /* a copy, since programs write their title over the variables */
static bool has_started;

/* CUDA 12 has ended, and ours is its last release. */
enum { OLDER_MAJOR = 12 };

static void find_stack(const char *auditors)
{
    static struct search search = {.name = AUDIT_LIBRARY, .ignored_folder = ""};
    for (const char *item = auditors; !stack.length && *item; item += *item == ':') {
        size_t length = text_span(item, ":");
        path_clear(&search.found);
        path_add_part(&search.found, item, length);
        item += length;
        if (text_equals(search.found.text, AUDIT_LIBRARY) && !search_list(&search, library_path.text, NULL))
            continue;
        const char *name = text_basename(search.found.text);
        if (text_equals(name, AUDIT_LIBRARY))
            path_add_part(&stack, search.found.text, name - search.found.text - 1);
    }
}

/* glibc gives a constructor the arguments of main. */
__attribute__((constructor)) static void begin(UNUSED int count, char **arguments, char **variables)
{
    for (char **variable = variables; *variable; variable++)
        path_add(&library_path, text_after(*variable, "LD_LIBRARY_PATH=") ?: "");
    for (char **variable = variables; *variable; variable++)
        find_stack(text_after(*variable, "LD_AUDIT=") ?: "");
    static_tls_begin(arguments, variables);
}

/* What follows `stem` in the name of a library, if that is nothing or a version such as ".13.0.96". Else NULL. */
static const char *version_suffix(const char *path, const char *stem)
{
    const char *suffix = text_after(text_basename(path), stem);
    for (const char *letter = suffix; letter && *letter; letter++)
        if (*letter != '.' && (*letter < '0' || *letter > '9'))
            return NULL;
    return suffix;
}

static const char *ours(const char *name)
{
    static struct path path;
    path_clear(&path);
    path_add(&path, stack.text);
    path_add(&path, "/");
    path_add(&path, name);
    return path.text;
}

/* A runtime that is newer than ours may have functions that ours lacks, so the program keeps it. One whose version
 * cannot be read was built in a way that we do not know yet, and counts as newer. */
static const char *choose_runtime(const char *name, const char *suffix, const struct link_map *requester)
{
    static struct search search;
    search.name = name;
    search.requester = requester;
    search.library_path = library_path.text;
    search.ignored_folder = stack.text;
    bool has_own = search_as_loader(&search);
    if (!has_own && text_basename(name) != name)
        return name;

    int version = has_own ? runtime_version(search.found.text) : NO_RUNTIME;
    uint64_t major = version > 0 ? cuda_major(version) : *suffix ? text_number(suffix + 1) : cuda_major(CUDART_VERSION);
    if (major == OLDER_MAJOR)
        return ours("libcudart.so.12");
    if (major == cuda_major(CUDART_VERSION) && version != UNREADABLE_VERSION && version <= CUDART_VERSION)
        return ours("libcudart.so.13");
    return has_own ? search.found.text : name;
}

/* NVIDIA's cannot attach to our driver, so ours is better at any release that it can stand in for. */
static const char *choose_profiler(const char *name, const char *suffix)
{
    uint64_t major = *suffix ? text_number(suffix + 1) : cuda_major(CUDART_VERSION);
    if (text_basename(name) != name && !text_after(name, "$") && !file_exists(name))
        return name;
    return major == OLDER_MAJOR                  ? ours("libcupti.so.12")
           : major == cuda_major(CUDART_VERSION) ? ours("libcupti.so.13")
                                                 : name;
}

/* The library for the video engines cannot start on our driver. nvJPEG then fails as a whole, although it decodes with
 * kernels where that library is missing. Wheels put a hash into nvJPEG's name. */
static bool is_better_missing(const char *name, const struct link_map *requester)
{
    return version_suffix(name, "libnvcuvid.so") && text_after(text_basename(requester->l_name), "libnvjpeg");
}

/* The loader's header names the parameters as no program may. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter) */

EXPORT unsigned la_version(unsigned version)
{
    return MIN(version, LAV_CURRENT);
}

/* Only the first question counts, which comes before the search. A later answer would be loaded under the name of the
 * file that it replaces. A cookie starts as the object's link map. */
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
    if (stage != LA_SER_ORIG || !stack.length)
        return (char *)name;
    if (version_suffix(name, "libcuda.so"))
        return (char *)ours("libcuda.so.1");
    if (is_better_missing(name, (const struct link_map *)*cookie))
        return NULL;
    const char *suffix = version_suffix(name, "libcupti.so");
    if (suffix)
        return (char *)choose_profiler(name, suffix);
    suffix = version_suffix(name, "libcudart.so");
    return (char *)(suffix ? choose_runtime(name, suffix, (const struct link_map *)*cookie) : name);
}

/* Asks to hear of no binding, so calls go straight to their functions. */
EXPORT unsigned la_objopen(struct link_map *object, UNUSED Lmid_t space, UNUSED uintptr_t *cookie)
{
    if (!has_started)
        static_tls_add(object);
    return 0;
}

EXPORT void la_activity(UNUSED uintptr_t *cookie, unsigned activity)
{
    has_started |= activity == LA_ACT_CONSISTENT;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter) */
