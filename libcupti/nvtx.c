/* Takes a program's NVTX marks and ranges into the journal. NVTX lies in the program's own headers. It loads the
 * library that NVTX_INJECTION64_PATH names, and lets that fill its tables of functions. */
#include "libcupti/library.h"

#include <locale.h>
#include <pthread.h>
#include <search.h>
#include <string.h>
#include <wchar.h>

enum { CALLBACK_TABLE = 1, CORE_MODULE = 1, DOMAIN_MODULE = 5 };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };

/* nvtxEventAttributes_t */
struct attributes {
    uint16_t version, bytes;
    uint32_t category, colour_type, colour, payload_type, reserved;
    uint64_t payload;
    uint32_t message_type;
    const void *message;
};

/* NvtxExportTableCallbacks */
struct callback_table {
    size_t bytes;
    int (*get_functions)(uint32_t module, void ****functions, unsigned *count);
};

/* A domain's or a registered text's handle is a copy of the text. It is made once and kept, as programs keep it. */
typedef const char *handle;

enum { KNOWN_DEPTH = 64 };

static _Atomic uint32_t last_id;
static _Thread_local struct {
    int depth;
    uint32_t ids[KNOWN_DEPTH]; /* CUPTI's markers pair a pop with its push by number */
} pushed;

/* ---- Texts ---- */

struct text {
    char bytes[MAX_NOTE_TEXT_BYTES];
};

/* The result is in `room`. */
static const char *narrow(const wchar_t *wide, struct text *room)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    *room = (struct text){0};
    if (wide)
        wcstombs(room->bytes, wide, sizeof room->bytes - 1);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return room->bytes;
}

static const char *message_of(const struct attributes *attributes, struct text *room)
{
    if (!attributes || attributes->bytes < sizeof *attributes || attributes->message_type - 1 >= MESSAGE_REGISTERED)
        return "";
    return attributes->message_type == MESSAGE_WIDE ? narrow(attributes->message, room) : attributes->message;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static handle keep_text(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *texts; /* a tree of search.h */
    char *copy = strdup(text ?: "");
    pthread_mutex_lock(&lock);
    handle *found = copy ? tsearch(copy, &texts, compare_texts) : NULL, kept = found ? *found : NULL;
    pthread_mutex_unlock(&lock);
    if (kept != copy)
        free(copy);
    return kept;
}

/* ---- Notes ---- */

static void note(enum note_kind kind, uint64_t id, handle domain, const char *text)
{
    if (*driver->recording || *driver->traced)
        driver->note(kind, id, domain ? driver->name(domain) : 0, 0, text ?: "");
}

static void mark(handle domain, const char *text)
{
    note(NOTE_MARK, ++last_id, domain, text);
}

static uint64_t start_range(handle domain, const char *text)
{
    uint32_t id = ++last_id;
    note(NOTE_RANGE_STARTS, id, domain, text);
    return id;
}

static void end_range(handle domain, uint64_t id)
{
    note(NOTE_RANGE_ENDS, id, domain, "");
}

static int push(handle domain, const char *text)
{
    note(NOTE_PUSH, pushed.ids[pushed.depth % KNOWN_DEPTH] = ++last_id, domain, text);
    return pushed.depth++;
}

static int pop(handle domain)
{
    if (!pushed.depth)
        return -1;
    note(NOTE_POP, pushed.ids[--pushed.depth % KNOWN_DEPTH], domain, "");
    return pushed.depth;
}

/* ---- NVTX's functions ---- */

/* A function that takes a message has four forms. */
#define FORMS(type, function)                                                            \
    static type function##_in_domain(handle domain, const struct attributes *attributes) \
    {                                                                                    \
        struct text room;                                                                \
        return function(domain, message_of(attributes, &room));                          \
    }                                                                                    \
    static type function##_with_attributes(const struct attributes *attributes)          \
    {                                                                                    \
        return function##_in_domain(NULL, attributes);                                   \
    }                                                                                    \
    static type function##_ascii(const char *text)                                       \
    {                                                                                    \
        return function(NULL, text);                                                     \
    }                                                                                    \
    static type function##_wide(const wchar_t *text)                                     \
    {                                                                                    \
        struct text room;                                                                \
        return function(NULL, narrow(text, &room));                                      \
    }

FORMS(void, mark)
FORMS(uint64_t, start_range)
FORMS(int, push)

static void end_plain_range(uint64_t id)
{
    end_range(NULL, id);
}

static int pop_plain(void)
{
    return pop(NULL);
}

static void name_thread(uint32_t thread, const char *name)
{
    note(NOTE_THREAD_NAME, thread, NULL, name);
}

static void name_thread_wide(uint32_t thread, const wchar_t *name)
{
    name_thread(thread, narrow(name, &(struct text){0}));
}

static handle keep_wide_text(const wchar_t *text)
{
    return keep_text(narrow(text, &(struct text){0}));
}

static handle register_text(UNUSED handle domain, const char *text)
{
    return keep_text(text);
}

static handle register_wide_text(UNUSED handle domain, const wchar_t *text)
{
    return keep_wide_text(text);
}

/* NVTX makes a function that is left out do nothing. */
static void install(const struct callback_table *table, uint32_t module, void *const *ours, size_t count)
{
    void ***functions;
    unsigned last;
    if (!table->get_functions(module, &functions, &last))
        return;
    for (size_t id = 1; id < count && id <= last; id++)
        if (ours[id] && functions[id])
            *functions[id] = ours[id];
}

int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id))
{
    /* In the order of NvtxCallbackIdCore and NvtxCallbackIdCore2. */
    static void *const core[] = {
        NULL,
        mark_with_attributes,
        mark_ascii,
        mark_wide,
        start_range_with_attributes,
        start_range_ascii,
        start_range_wide,
        end_plain_range,
        push_with_attributes,
        push_ascii,
        push_wide,
        pop_plain,
        NULL,
        NULL, /* the names of categories */
        name_thread,
        name_thread_wide,
    };
    static void *const of_domains[] = {
        NULL,
        mark_in_domain,
        start_range_in_domain,
        end_range,
        push_in_domain,
        pop,
        NULL,
        NULL,
        NULL,
        NULL, /* resources, and the names of categories */
        register_text,
        register_wide_text,
        keep_text,
        keep_wide_text,
    };
    const struct callback_table *table = get_table(CALLBACK_TABLE);
    if (!table || driver_find() != CUPTI_SUCCESS)
        return false;
    install(table, CORE_MODULE, core, COUNT_OF(core));
    install(table, DOMAIN_MODULE, of_domains, COUNT_OF(of_domains));
    return true;
}
