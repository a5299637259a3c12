#!/bin/sh
# `make demo`: runs vector add from PTX twice with a fresh cache, on a supported GPU if there is one.
set -eu
build=$1

if "$build/doorbell" doctor >/dev/null 2>&1; then
    echo "Running on this machine's GPU."
    set --
else
    echo "Running on the software GPU, since there is no supported one ($build/doorbell doctor says why)."
    set -- --soft
fi

CUDA_CACHE_PATH=$(mktemp -d)
trap 'rm -rf "$CUDA_CACHE_PATH"' EXIT
export CUDA_CACHE_PATH DOORBELL_JIT=native DOORBELL_DEBUG=cache
unset CUDA_CACHE_DISABLE

printf '\nFirst run: the JIT compiles the PTX, and the cache keeps the result.\n'
"$build/doorbell" run "$@" --explain -- "$build/examples/vector_add" 2>&1
printf '\nSecond run: the cache has it.\n'
"$build/doorbell" run "$@" --explain -- "$build/examples/vector_add" 2>&1
