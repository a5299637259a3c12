#!/bin/bash
# Reproduces cudaErrorNoKernelImageForDevice on the software GPU, and fixes it.
# shellcheck source=examples/steps.sh
. "$(dirname "$0")/steps.sh"

if [[ $(nvcc --version 2>&1) == *'release 1'[23].* ]]; then
    cp "$examples/vector_add.cu" .
    echo "# A program with SASS for an A100 alone, and no PTX, meets an H100."
    show nvcc -cudart shared -gencode arch=compute_80,code=sm_80 vector_add.cu -o vector_add
    show_failure cudaErrorNoKernelImageForDevice doorbell run --soft --explain -- ./vector_add
    printf '\n# The file says so before it runs.\n'
    show_failure "no usable image" doorbell inspect vector_add
    printf '\n# The fix is the flag that both of them name.\n'
    show nvcc -cudart shared -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90 vector_add.cu \
        -o vector_add
    show doorbell run --soft -- ./vector_add
else
    echo "# A program with PTX for a B200 alone meets an H100. (There is no nvcc 12 or 13 here, so it makes its own fatbin.)"
    show_failure cudaErrorNoKernelImageForDevice doorbell run --soft --explain -- fatbin_by_hand 100
    printf '\n# The fix is an image that the GPU can use.\n'
    show doorbell run --soft -- fatbin_by_hand 90
fi
