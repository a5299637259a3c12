#include "journal/write.h"

#include "util/file.h"
#include "util/log.h"
#include "util/sockets.h"
#include "util/variable.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_RUN = JOURNAL_CHUNKS / 4 };

/* Chunks are made ready in groups, since the fixed cost of pinning is that of many pages. */
enum { GROUP_CHUNKS = 16, GROUP_BYTES = GROUP_CHUNKS * CHUNK_BYTES };
enum readiness { GROUP_HAS_PAGES = 1, GROUP_IS_PINNED = 2 };

_Atomic bool recording, traced;
unsigned journal_epoch = 1;
_Thread_local uint32_t this_correlation, known_thread_id;
_Thread_local bool leaves_no_records;

static _Thread_local struct journal_lane own_lane __attribute__((tls_model("initial-exec")));
static pthread_key_t lane_key;
static struct sockaddr_un tool_address;
static _Atomic uint8_t groups[JOURNAL_CHUNKS / GROUP_CHUNKS]; /* their readiness */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the rest, and the taking of chunks */
static struct journal *_Atomic journal;
static int tool_socket = -1; /* its closing tells the tool that the process has ended */
static void *names;          /* a tree of search.h */
static uint32_t names_bytes;

/* ---- The journal's life ---- */

bool journal_start_for_tool(void)
{
    const char *name = GUARDED_VARIABLE(JOURNAL_VARIABLE);
    if (name)
        tool_address = socket_address(name);
    traced = name;
    return name;
}

bool journal_is_for_tool(void)
{
    return tool_address.sun_family;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void keep_text(UNUSED void *text)
{
}

/* The child has none of the parent's journal, and makes its own if the tool is there to read it. */
static void leave_parent(void)
{
    if (tool_socket >= 0)
        close(tool_socket);
    tool_socket = -1;
    tdestroy(names, keep_text);
    names = NULL;
    journal = NULL;
    own_lane = (struct journal_lane){0};
    known_thread_id = 0;
    memset(groups, 0, sizeof groups);
    journal_epoch++;
    recording = recording && journal_is_for_tool();
    give_lock();
}

static void close_own_lane(UNUSED void *value)
{
    lane_close(&own_lane);
}

static void prepare_process(void)
{
    pthread_key_create(&lane_key, close_own_lane);
    pthread_atfork(take_lock, give_lock, leave_parent);
}

static bool hand_to_tool(int file)
{
    tool_socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    return tool_socket >= 0 && !connect(tool_socket, (struct sockaddr *)&tool_address, sizeof tool_address) &&
           socket_send(tool_socket, &(uint64_t){sizeof *journal}, sizeof(uint64_t), file);
}

/* `file` is -1 for a journal that only this process reads. */
static struct journal *map_journal(int file)
{
    int sharing = MAP_SHARED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0);
    struct journal *made = mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, sharing, file, 0);
    if (made == MAP_FAILED)
        return NULL;
    madvise(made, sizeof *made, MADV_DONTFORK);
    snprintf(made->program, sizeof made->program, "%s", program_invocation_short_name);
    made->born = clock_pair_now(monotonic_ns);
    names_bytes = 1;
    return made;
}

static struct journal *share_journal(void)
{
    if (!file_may_reach(sizeof *journal)) {
        errno = EFBIG;
        return NULL;
    }
    int file = memfd_create("doorbell-journal", MFD_CLOEXEC);
    if (file < 0)
        return NULL;
    struct journal *made = ftruncate(file, sizeof *made) ? NULL : map_journal(file);
    bool is_shared = made && hand_to_tool(file);
    int error = errno;
    if (made && !is_shared)
        munmap(made, sizeof *made);
    close(file);
    errno = error;
    return is_shared ? made : NULL;
}

struct journal *journal_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (LIKELY(journal))
        return journal;
    pthread_once(&once, prepare_process);
    take_lock();
    bool tries = !journal && (recording || traced);
    if (tries)
        journal = journal_is_for_tool() ? share_journal() : map_journal(-1);
    if (tries && !journal)
        recording = traced = false;
    give_lock();
    if (tries && !journal)
        log_error("this process is not traced, since it cannot make its journal or reach the tool: %m");
    return journal;
}

/* ---- Names ---- */

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

uint32_t journal_name(const char *text)
{
    if (!journal_open())
        return 0;
    size_t bytes = strlen(text) + 1;
    take_lock();
    const char **found = tfind(text, &names, compare_texts);
    if (!found && bytes < JOURNAL_NAMES_BYTES - names_bytes) {
        found = tsearch(memcpy(journal->names + names_bytes, text, bytes), &names, compare_texts);
        names_bytes += bytes;
    }
    uint32_t name = found ? *found - journal->names : 0;
    give_lock();
    return name;
}

const char *journal_text(uint32_t name)
{
    return name ? journal->names + name : "";
}

/* ---- Lanes ---- */

static void set_roles(int first, unsigned run, enum chunk_role role)
{
    for (unsigned i = 0; i < run; i++)
        __atomic_store_n(&journal->roles[first + i], role, __ATOMIC_RELEASE);
}

/* Streams take the lowest chunks and threads the highest, so that few are ever pinned. Gives -1 if none is free. */
static int take_chunks(unsigned run, bool lowest)
{
    static const uint8_t free_run[MAX_RUN] = {CHUNK_FREE};
    take_lock();
    const uint8_t *found = lowest ? memmem(journal->roles, JOURNAL_CHUNKS, free_run, run)
                                  : memrchr(journal->roles, CHUNK_FREE, JOURNAL_CHUNKS);
    int first = found ? (int)(found - journal->roles) : -1;
    atomic_signal_fence(memory_order_acquire); /* x86 keeps the order; TSan takes no thread fence */
    if (found)
        set_roles(first, run, CHUNK_IN_USE);
    give_lock();
    return first;
}

/* Two threads may prepare one group at once, which does no harm. */
static bool prepare_chunks(int first, unsigned run, chunk_pin_fn *pin)
{
    for (size_t group = first / GROUP_CHUNKS; group <= (first + run - 1) / GROUP_CHUNKS; group++) {
        char *start = journal->chunks[group * GROUP_CHUNKS];
        if (!groups[group])
            madvise(start, GROUP_BYTES, MADV_POPULATE_WRITE);
        if (pin && !(groups[group] & GROUP_IS_PINNED) && !pin(start, GROUP_BYTES)) {
            set_roles(first, run, CHUNK_FREE);
            return false;
        }
        groups[group] |= pin ? GROUP_IS_PINNED : GROUP_HAS_PAGES;
    }
    return true;
}

bool lane_grow(struct journal_lane *lane, size_t bytes, chunk_pin_fn *pin)
{
    if (!journal_open())
        return false;
    if (journal->reader_has_left) {
        recording = traced = false;
        return false;
    }
    size_t run = divide_up(bytes, CHUNK_BYTES);
    int first = run <= MAX_RUN ? take_chunks(run, pin) : -1;
    if (first < 0 || !prepare_chunks(first, run, pin)) {
        journal->dropped++;
        return false;
    }
    struct chunk_state *state = &journal->states[first];
    *state = (struct chunk_state){0, LANE_IS_OPEN, run};
    if (lane->state)
        lane->state->next = first;
    else
        set_roles(first, 1, CHUNK_STARTS_LANE);
    *lane = (struct journal_lane){journal->chunks[first], 0, run * CHUNK_BYTES, state};
    return true;
}

void lane_close(struct journal_lane *lane)
{
    if (lane->state)
        lane->state->next = LANE_IS_CLOSED;
    *lane = (struct journal_lane){0};
}

/* ---- Records of the calling thread ---- */

static bool start_own_lane(void)
{
    struct thread_record *thread = lane_claim(&own_lane, sizeof *thread, NULL);
    if (!thread)
        return false;
    *thread = (struct thread_record){record_head(RECORD_THREAD, sizeof *thread), this_thread_id(), pthread_self()};
    prctl(PR_GET_NAME, thread->name);
    lane_publish(&own_lane, &thread->head);
    pthread_setspecific(lane_key, &own_lane);
    return true;
}

static inline void *claim_own(size_t bytes)
{
    return LIKELY(own_lane.state) || start_own_lane() ? lane_claim(&own_lane, bytes, NULL) : NULL;
}

static inline void add(enum record_kind kind, const void *record, size_t bytes)
{
    struct record *copy = claim_own(bytes);
    if (!copy)
        return;
    memcpy(copy, record, bytes);
    *copy = record_head(kind, bytes);
    lane_publish(&own_lane, copy);
}

void journal_add(enum record_kind kind, const void *record, size_t bytes)
{
    add(kind, record, bytes);
}

void journal_add_call(const struct call_record *call)
{
    add(RECORD_CALL, call, sizeof *call);
}

void journal_note(enum note_kind kind, uint64_t id, uint32_t domain, uint64_t start, const char *text)
{
    size_t length = strnlen(text, MAX_NOTE_TEXT_BYTES);
    const struct record head = record_head(RECORD_NOTE, sizeof(struct note_record) + length + 1);
    struct note_record *note = claim_own(head.bytes);
    if (!note)
        return;
    uint64_t now = ticks_now();
    *note = (struct note_record){head, kind, domain, this_correlation, id, start ?: now, now};
    memcpy(note->text, text, length);
    memset(note->text + length, 0, head.bytes - sizeof *note - length);
    lane_publish(&own_lane, &note->head);
}

void journal_note_memory(enum memory_place place, unsigned device, uint64_t address, int64_t change)
{
    static _Atomic uint64_t totals[PLACE_COUNT][JOURNAL_DEVICES];
    if (leaves_no_records)
        return;
    uint64_t total = atomic_fetch_add(&totals[place][device], change) + change;
    const struct memory_record record = {{0}, place, device, ticks_now(), address, change, total};
    if (recording)
        journal_add(RECORD_MEMORY, &record, sizeof record);
}
