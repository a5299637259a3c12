/*
 * The software kernel module: NVIDIA's resource manager, as far as a compute client needs it. A client owns a tree of
 * objects. The module is stricter than the real one, and logs the reason for each refusal.
 *
 * Locks are taken in this order: the module's, which is held throughout each request; a channel group's; an address
 * space's or a GPU's list of listeners. The engines never take the module's.
 */
#pragma once

#include "softgpu/engines/engines.h"
#include "softgpu/machine/ledger.h"
#include "softgpu/softgpu.h"
#include "util/array.h"
#include "util/range_tree.h"

/* What nvidia-uvm keeps for a descriptor */
struct uvm {
    bool is_initialized;
    struct range_node *ranges;
    struct uvm_gpu {
        bool is_registered;
        rm_handle client, device, range; /* once it has an address space */
    } gpus[CHIP_MAX_GPUS];
};

/* An open descriptor of a node. It is an eventfd, so that it can be polled. */
struct file {
    struct list link;
    int fd;
    struct gpu *gpu; /* NULL for the control node */
    bool is_uvm;
    struct uvm uvm;
    bool registered, never_blocks;
    rm_handle event_client; /* from ALLOC_OS_EVENT */

    /* What MAP_MEMORY has prepared for mmap */
    bool was_prepared;
    struct cpu_mapping *mapping;
};

enum { MAX_USED_OBJECTS = 4 };

/* The first member of each class's struct */
struct object {
    rm_handle handle;
    const struct class *class;
    struct client *client;
    struct object *parent;
    struct gpu *gpu;  /* of the device above it */
    struct list link; /* in the client's list */
    /* An object may not be freed before those that use it. */
    struct object *used[MAX_USED_OBJECTS];
    unsigned users, children;
};

struct client {
    struct object object;
    struct list link;
    struct file *file;
    struct list objects; /* oldest first, so each comes after its parent and those it uses */
    void *by_handle;     /* a tree of tsearch */
};

struct class
{
    enum rm_class number, parent;
    size_t object_bytes;
    size_t parameter_bytes; /* 0: it takes none */
    /* If `create` fails it leaves nothing to destroy. Either may be NULL. */
    enum rm_status (*create)(struct object *object, void *parameters);
    void (*destroy)(struct object *object);
};

struct subdevice {
    struct object object;
    bool has_reservation;
    int lock_fd;
};

/* Video memory, system memory, pinned pages or the usermode registers */
struct memory {
    struct object object;
    char *host;
    uintptr_t process_address; /* of its start, by the last mmap */
    uint64_t bytes, page_bytes;
    uint64_t file_offset;   /* in the video file; 0 if it lies elsewhere */
    struct holding holding; /* of video memory */
    bool read_only, cpu_cached;
    struct list cpu_mappings, gpu_mappings;
};

struct address_space {
    struct object object;
    struct page_tables *tables;
    uint64_t base, limit;
    bool is_external; /* nvidia-uvm fills its tables */
};

struct channel_group {
    struct object object;
    struct group *group;
    struct address_space *space;
    uint32_t engine;
    unsigned subcontexts;
};

struct channel_object {
    struct object object;
    struct channel *channel;
    uint32_t id;
};

struct debugger {
    struct object object;
    struct group *group;
};

/* Open while it has users */
struct video_file {
    int fd;
    uint64_t end, users;
    ARRAY(struct range) lent; /* freed here, while a descriptor or an importer still had them */
};

/* Everything that a forked child must forget */
struct module {
    struct gpu gpus[CHIP_MAX_GPUS];
    struct list files, clients;
    struct video_file video_file;
    rm_handle clients_made, handles_chosen;
    struct softgpu_counts counts;
    uint64_t failing_request;
    bool interrupts, interrupted;
    char request[128]; /* the one in hand, for refusals */
};
extern struct module module;

/* ---- nodes.c ---- */

/* Logs why the request in hand is wrong, and gives the status back. */
PRINTF_LIKE(2, 3) enum rm_status refuse(enum rm_status status, const char *format, ...);
PRINTF_LIKE(1, 2) void name_request(const char *format, ...);

/* Counts a request, and says whether it is the one that is to fail. */
bool request_must_fail(void);

struct file *file_find(int fd);
void file_forget(int fd); /* with all that was made through it */
bool gpu_is_open(const struct gpu *gpu);

static inline unsigned gpu_index(const struct gpu *gpu)
{
    return gpu->index;
}

/* ---- escapes.c ---- */

/* Gives an errno, or 0 if the answer is in the argument. */
int escape_run(struct file *file, unsigned long request, void *argument);

/* ---- objects.c ---- */

enum rm_status object_alloc(struct file *file, struct rm_alloc *request);
enum rm_status object_create(const struct class *class, const struct rm_alloc *request);
rm_handle object_new_handle(void);
enum rm_status object_free(const struct rm_free *request);
void free_clients_of(const struct file *file);

/* These refuse the request if they give NULL. A class of 0 matches any. `role` names the handle in the reason. */
struct client *client_find(rm_handle handle);
struct object *object_find(const struct client *client, rm_handle handle, enum rm_class class, const char *role);

/* As object_find, for an object on the same GPU that must outlive `user`. */
struct object *object_use(struct object *user, rm_handle handle, enum rm_class class, const char *role);

/* ---- memory.c ---- */

extern const struct class video_memory_class, system_memory_class, usermode_class;

/* The object as memory, or NULL after a refusal. NULL stays NULL. */
struct memory *as_memory(struct object *object);
void init_memory(struct memory *memory, void *host, uint64_t bytes, uint64_t page_bytes);
void *shareable_pages(uint64_t bytes); /* or NULL */
void destroy_memory(struct object *object);
enum rm_status memory_pin(const struct file *file, struct rm_alloc_memory *request);
enum rm_status memory_map(struct rm_map_memory *request);
enum rm_status memory_unmap(const struct rm_unmap_memory *request);
void *memory_mmap(struct file *file, void *address, size_t bytes, int protection, int flags);

/* ---- sharing.c ---- */

/* Gives NULL, or pages for video memory after setting its `file_offset`. */
void *exportable_pages(struct memory *memory, uint64_t bytes);
void exportable_pages_end(const struct memory *memory);

enum rm_status memory_export(const struct client *client, const struct rm_export *request);
enum rm_status memory_describe_export(struct rm_export_info *info);
enum rm_status memory_import(const struct client *client, struct rm_import *request);

/* ---- address_space.c ---- */

extern const struct class address_space_class, virtual_memory_class;

enum rm_status address_space_map(struct rm_map_dma *request);
enum rm_status address_space_unmap(const struct rm_unmap_dma *request);
void address_space_clear(struct object *range, struct range addresses); /* `range` may be NULL */
void address_spaces_forget(struct memory *memory);

/* ---- peers.c ---- */

extern const struct class peer_link_class;

uint32_t peer_capabilities(void);
enum rm_status peer_check_mapping(const struct gpu *gpu, const struct memory *memory, uint32_t flags);

/* ---- channels.c ---- */

extern const struct class channel_group_class, context_share_class, channel_class, compute_class, copy_class,
    debugger_class;

/* ---- events.c ---- */

extern const struct class event_class;

enum rm_status event_file_open(struct file *file, const struct rm_os_event *request);
enum rm_status event_file_close(struct file *file, rm_handle client);

/* ---- uvm.c ---- */

/* As escape_run. */
int uvm_run(struct uvm *uvm, unsigned long request, void *argument);
void uvm_end(struct uvm *uvm);

/* ---- other_controls.c ---- */

enum rm_status other_control_run(const struct rm_control *request);

/* ---- reservation.c ---- */

enum rm_status reservation_take(struct object *object);
void reservation_drop(struct object *object);

/* ---- controls.c ---- */

enum rm_status control_run(const struct rm_control *request);
void describe_classes(struct rm_class_list *list);
void describe_card(const struct gpu *gpu, struct rm_card_info *card);
uint32_t describe_uuid(const struct gpu *gpu, uint32_t format, uint8_t *out); /* gives its size */
void describe_release(char *text, size_t bytes);
