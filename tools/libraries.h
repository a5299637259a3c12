/* Which CUDA libraries a program would get, found without loading any. */
#pragma once

#include "util/macros.h"

enum library_origin { LIBRARY_MISSING, LIBRARY_OURS, LIBRARY_NVIDIA, LIBRARY_STUB };

struct library {
    enum library_origin origin;
    char *path;          /* with links resolved; from malloc */
    const char *version; /* what follows ".so." in the path, or "" */
};

/* Searches as the loader does for a program without RPATH: LD_PRELOAD, LD_LIBRARY_PATH, then the system's cache. */
struct library find_library(const char *soname);

/* The rest of the first line of a shell command's output after `marker`, from malloc; NULL if there is none. */
char *find_in_output(const char *command, const char *marker);
