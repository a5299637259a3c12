/* The loader's search, done ahead of it, to see which runtime a program would get without us. See ld.so(8). */
#include "tools/audit/audit.h"

#include <sys/syscall.h>

static void add_origin(struct path *path, const struct link_map *object)
{
    static char program[PATH_MAX];
    if (!program[0])
        system_call(SYS_readlink, (long)"/proc/self/exe", (long)program, sizeof program - 1, 0, 0);
    const char *file = object && object->l_name[0] ? object->l_name : program;
    path_add_part(path, file, text_basename(file) - file);
    path_add(path, ".");
}

static void expand(struct path *path, const char *text, size_t length, const struct link_map *owner)
{
    path_clear(path);
    for (const char *end = text + length; text < end;) {
        const char *rest = text_after(text, "$ORIGIN") ?: text_after(text, "${ORIGIN}");
        if (rest)
            add_origin(path, owner);
        else
            path_add_part(path, text, 1);
        text = rest ?: text + 1;
    }
}

bool search_list(struct search *search, const char *list, const struct link_map *owner)
{
    for (const char *item = list; item && *item; item += *item != 0) {
        size_t length = text_span(item, ":;");
        expand(&search->found, length ? item : ".", length ?: 1, owner);
        item += length;
        if (text_equals(search->found.text, search->ignored_folder))
            continue;
        path_add(&search->found, "/");
        path_add(&search->found, search->name);
        if (file_exists(search->found.text))
            return true;
    }
    return false;
}

static const char *list_of(const struct link_map *object, int64_t tag)
{
    uint64_t strings = dynamic_value(object, DT_STRTAB), offset = dynamic_value(object, tag);
    if (strings < object->l_addr) /* the loader leaves a read-only section unrelocated */
        strings += object->l_addr;
    return offset ? (const char *)(strings + offset) : NULL;
}

/* The loader also heeds the DT_RPATH of those that loaded the requester. It does not tell which they are, so all
 * earlier objects count. */
static bool search_rpaths(struct search *search)
{
    for (const struct link_map *object = search->requester; object; object = object->l_prev)
        if (!list_of(object, DT_RUNPATH) && search_list(search, list_of(object, DT_RPATH), object))
            return true;
    return false;
}

/* ldconfig's cache holds each library's path as a string. */
static bool search_cache(struct search *search)
{
    struct mapped_file cache;
    bool found = false;
    if (!file_map("/etc/ld.so.cache", &cache))
        return false;
    for (size_t start = 0, end = 0; end < cache.size && !found; end++) {
        if (cache.bytes[end])
            continue;
        const char *text = cache.bytes + start;
        start = end + 1;
        if (*text == '/' && text_equals(text_basename(text), search->name)) {
            path_clear(&search->found);
            path_add(&search->found, text);
            found = file_exists(search->found.text);
        }
    }
    file_unmap(&cache);
    return found;
}

bool search_as_loader(struct search *search)
{
    if (text_basename(search->name) != search->name) {
        expand(&search->found, search->name, text_span(search->name, ""), search->requester);
        return file_exists(search->found.text);
    }
    const char *run_path = list_of(search->requester, DT_RUNPATH);
    return (!run_path && search_rpaths(search)) || search_list(search, search->library_path, NULL) ||
           search_list(search, run_path, search->requester) || search_cache(search);
}
