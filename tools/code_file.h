/* Finds the GPU code in a file: a program, library, object, archive, fatbin, cubin or PTX. */
#pragma once

#include "image/selection.h"
#include "util/array.h"

enum module_role {
    MODULE_REGISTERED, /* the runtime loads it */
    MODULE_OBJECT,     /* from -rdc: it is not loaded by itself, but linked with the others */
    MODULE_IN_DATA,    /* among other data, where cuobjdump does not look; the file's own code may load it */
};

/* One fatbin, which is usually one source file. */
struct code_module {
    const void *image;
    struct fatbin fatbin;
    enum module_role role;
};

struct code_file {
    const char *path;
    const char *kind; /* "program", "cubin" and so on */
    bool is_library;  /* it may well hold modules that only other GPUs use */
    bool is_linked;   /* a program or shared library: its -rdc objects have been through the device linker */
    bool is_bare;     /* a cubin or PTX with no fatbin around it */
    bool has_bitcode; /* from clang, which becomes GPU code only at the link or as the program runs */
    char *bytes;
    size_t size;
    bool is_mapped;
    ARRAY(struct code_module) modules;
};

/* Refuses, and exits, if the file cannot be read. */
void code_file_open(const char *path, struct code_file *file);
void code_file_close(struct code_file *file);

/* Whether a module has kernels or variables. Most programs hold one that has neither, from the device linker. */
bool code_module_has_code(const struct code_module *module);

/* What kernels ask of the runtime. */
struct runtime_calls {
    bool launches;
    const char *lack; /* as device_api_lack gives it */
};

/* Adds what the module's do. */
void code_module_find_runtime_calls(const struct code_module *module, struct runtime_calls *calls);

/* Whether a module came from the device linker, so that the PTX of the file's objects can stand in for it. */
bool code_module_is_linked(const struct code_file *file, const struct code_module *module);
