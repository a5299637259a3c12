/* Libraries such as cuBLAS hold modules for every GPU, and learn which fit by trying them. Such a refusal is no error.
 */
#pragma once

#include "image/selection.h"

/* The path of the shared library in which `image` lies, if another of its modules runs on the GPU. Otherwise NULL. It
 * may read all of the library, so it is only for the log. */
const char *library_with_usable_module(const void *image, const struct selection_rules *rules);
