/* With an auditor, glibc sizes each thread's static TLS before it has seen the program's libraries. One that needs
 * much, such as jemalloc or a sanitizer's runtime, then fails with "cannot allocate memory in static TLS block". Room
 * for the largest of them cannot be given to all, since it comes out of each thread's stack. So when such a library
 * turns up, which is before any code of the program has run, we start the program again with just the room that it
 * needs. */
#include "tools/audit/audit.h"
#include "util/numbers.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#define TUNABLES "GLIBC_TUNABLES="
#define ROOM_TUNABLE "glibc.rtld.optional_static_tls="
/* The loader reads every GLIBC_TUNABLES that there is, and ignores a tunable that it does not know. */
#define GRANT_PREFIX TUNABLES "doorbell.granted="
#define OWN_FILE "/proc/self/exe"

enum { DEFAULT_ROOM = 512 }; /* of that tunable. What the libraries take up to this is not worth a new start. */

static char **arguments, **variables;
static size_t variable_count;
static const char *program_name;
static bool may_restart;
static uint64_t users_room = DEFAULT_ROOM, granted;
static uint64_t static_bytes, other_bytes; /* of the libraries that say that they need static TLS, and of the rest */

static void read_tunables(const char *list)
{
    for (; *list; list += *list == ':') {
        const char *value = text_after(list, ROOM_TUNABLE);
        users_room = value ? text_number(value) : users_room;
        list += text_span(list, ":");
    }
}

void static_tls_begin(char **program_arguments, char **program_variables)
{
    arguments = program_arguments;
    variables = program_variables;
    for (; variables[variable_count]; variable_count++) {
        const char *grant = text_after(variables[variable_count], GRANT_PREFIX);
        if (grant) {
            granted = text_number(grant);
            variables[variable_count] = "DOORBELL_RESTARTED=1"; /* the room is not for its children */
        }
        read_tunables(text_after(variables[variable_count], TUNABLES) ?: "");
    }
    for (const Elf64_auxv_t *fact = (Elf64_auxv_t *)(variables + variable_count + 1); fact->a_type != AT_NULL; fact++) {
        if (fact->a_type == AT_EXECFN)
            program_name = (const char *)fact->a_un.a_val;
        if (fact->a_type == AT_BASE) /* 0 if the loader was run as a command, and has used up some arguments */
            may_restart = fact->a_un.a_val;
    }
}

static bool is_own_file(const char *path)
{
    static struct stat own, other;
    return path && !system_call(SYS_stat, (long)OWN_FILE, (long)&own, 0, 0, 0) &&
           !system_call(SYS_stat, (long)path, (long)&other, 0, 0, 0) && own.st_dev == other.st_dev &&
           own.st_ino == other.st_ino;
}

static void restart(uint64_t bytes)
{
    static struct path grant;
    path_add(&grant, GRANT_PREFIX);
    path_add_number(&grant, bytes);
    path_add(&grant, ":" ROOM_TUNABLE);
    path_add_number(&grant, users_room + bytes);
    char *longer[variable_count + 2];
    for (size_t i = 0; i < variable_count; i++)
        longer[i] = variables[i];
    longer[variable_count] = grant.text;
    longer[variable_count + 1] = NULL;

    /* The path gives the process its name. For a script, the first argument is the interpreter's. */
    const char *path = is_own_file(program_name) ? program_name : is_own_file(arguments[0]) ? arguments[0] : OWN_FILE;
    system_call(SYS_execve, (long)path, (long)arguments, (long)longer, 0, 0);
    may_restart = false;
}

/* std::call_once makes many programs use two small variables of libstdc++. */
static bool is_imported_tls(const Elf64_Sym *symbol, const char *name)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_TLS && symbol->st_shndx == SHN_UNDEF && !text_after(name, "_ZSt");
}

/* A program reaches a library's thread-local variable as static TLS, although the library does not say so. */
static bool program_imports_tls(void)
{
    static bool is_known, imports;
    struct mapped_file file;
    if (!is_known && file_map(OWN_FILE, &file)) {
        imports = elf_find_symbol(&file, is_imported_tls);
        file_unmap(&file);
    }
    is_known = true;
    return imports;
}

static uint64_t tls_bytes(const char *path)
{
    struct mapped_file file;
    const Elf64_Phdr *segment;
    uint64_t bytes = 0;
    if (!file_map(path, &file))
        return 0;
    for (unsigned index = 0; (segment = elf_segment(&file, index)); index++)
        if (segment->p_type == PT_TLS)
            bytes = segment->p_memsz + segment->p_align;
    file_unmap(&file);
    return bytes;
}

void static_tls_add(const struct link_map *object)
{
    if (!may_restart || text_basename(object->l_name) == object->l_name) /* the program, or the kernel's library */
        return;
    *(dynamic_value(object, DT_FLAGS) & DF_STATIC_TLS ? &static_bytes : &other_bytes) += tls_bytes(object->l_name);
    uint64_t needed = static_bytes + other_bytes;
    if (needed > granted + DEFAULT_ROOM && !program_imports_tls())
        needed = static_bytes;
    if (needed > granted + DEFAULT_ROOM)
        restart(needed + DEFAULT_ROOM);
}
