/* The PTX compiler: text in, cubin out. It keeps no state, so any thread may call it at any time. */
#pragma once

#include "target/target.h"
#include "util/macros.h"

enum { JIT_NEWEST_PTX_VERSION = 95 }; /* that it knows whole, as 10 * major + minor. Newer text may compile too */

enum jit_status {
    JIT_SUCCESS,
    JIT_INVALID_PTX,       /* the text breaks a rule of the language */
    JIT_VERSION_TOO_NEW,   /* it seems invalid, and its `.version` is above JIT_NEWEST_PTX_VERSION */
    JIT_WRONG_TARGET,      /* `.target` cannot run on the architecture asked for */
    JIT_UNSUPPORTED,       /* valid PTX, as far as it was read, that this compiler cannot translate */
    JIT_UNRESOLVED_SYMBOL, /* something is used that no source defines and the driver does not supply */
    JIT_OUT_OF_MEMORY,
};

/* Why one function cannot be translated. All zero if it can. */
struct jit_refusal {
    enum jit_status status;
    const char *message;
};

struct jit_source {
    const char *name; /* for messages; may be NULL */
    const char *text; /* it ends after `bytes` or at a NUL, whichever comes first */
    size_t bytes;
};

/* All zero gives the defaults. Every field above `threads` changes the cubin, and so belongs in a cache key. */
struct jit_options {
    unsigned architecture;      /* of the GPU, such as 90; 0 means that of TARGET_DEFAULT */
    unsigned max_registers;     /* for each thread, in kernels with no bound of their own; 0 means no cap */
    unsigned threads_per_block; /* every kernel must fit a block this large; 0 means no such demand */
    bool unoptimized;           /* optimisation level 0; the levels 1 to 4 are all the default */
    bool serialize;             /* each instruction waits for the one before, to tell a hazard from wrong code */
    bool export_functions;      /* keep every visible .func, each in a section of its own, with NVIDIA's ABI */

    unsigned threads;  /* the most to compile on; 0 means one for each core, as far as the module is worth it */
    bool verbose;      /* the info log gives each kernel's registers, stack and spills */
    bool print;        /* `listing` holds the SASS */
    bool print_passes; /* `listing` holds the IR after each pass */
};

/* All that it points to comes from malloc. A text is NULL when there is nothing to say. */
struct jit_result {
    void *cubin; /* a linked ELF file. Its only undefined symbols are the driver's functions, such as vprintf */
    size_t cubin_bytes;
    char *info_log;
    char *error_log; /* "NAME, line 10: error: CAUSE", then that line and a caret. After a success, a warning for each
                        kernel that was left out */
    char *listing;
};

/* Compiles the sources and links them into one module. `options` may be NULL. A kernel that needs what cannot be
 * translated is left out (image/refusals.h), unless that leaves none or the functions are exported.
 * Call jit_result_free afterwards, whatever the status. */
MUST_CHECK enum jit_status jit_compile(const struct jit_source *sources, size_t source_count,
                                       const struct jit_options *options, struct jit_result *result);

/* Parses and checks one source, which may use symbols that it does not define. It makes no cubin. */
MUST_CHECK enum jit_status jit_check(const struct jit_source *source, const struct jit_options *options,
                                     struct jit_result *result);

void jit_result_free(struct jit_result *result);

/* A text that changes whenever the compiler's sources do. */
const char *jit_build_id(void);
