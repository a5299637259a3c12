/* The section in which clang keeps the GPU code of OpenMP, and of CUDA with its new offload driver. */
#pragma once

#include "tools/code_file.h"

#define OFFLOAD_SECTION ".llvm.offloading"

/* Adds the section's images for NVIDIA's GPUs as one module, since each is the same code for another GPU. */
void offload_read_section(struct code_file *file, const char *start, size_t size);
