# shellcheck shell=bash
# What the checks of this folder share. Each gets the source and the build folder, and works in a folder of its own.
set -euo pipefail
source=$1
# shellcheck disable=SC2034
build=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset LD_AUDIT LD_LIBRARY_PATH LD_PRELOAD MAKEFLAGS MFLAGS BUILD MESON_OPTIONS
export CUDA_CACHE_PATH=$work/cache DOORBELL_JIT=native CUDA_LOG_FILE=stderr

skip() {
    echo "$*"
    exit 77
}

need_git() {
    git -C "$source" ls-files --error-unmatch meson.build >/dev/null 2>&1 || skip 'needs a git checkout'
}

# check_tree PREFIX: the stack that is installed there builds and runs the examples of both APIs.
check_tree() {
    local prefix=$1 folder flags name
    folder=$(dirname "$(find "$prefix" -name libcuda.so.1)")
    [ "$(basename "$folder")" = doorbell ]
    for name in libcuda.so libcudart.so libcudart.so.13 libcudart.so.12 libcupti.so.13 libcupti.so.12 \
        libsoftgpu.so libsoftgpu-symbols.so libdoorbell-audit.so; do
        ls -L "$folder/$name"
    done
    "$prefix/bin/doorbell" run --soft -- nvidia-smi -L | grep 'GPU 0: Doorbell'
    if readelf -d "$folder"/*.so* "$prefix/bin/doorbell" | grep -E "PATH.*($build|$source)"; then
        exit 1
    fi

    flags=$(PKG_CONFIG_PATH=$folder/../pkgconfig pkg-config --cflags --libs doorbell)
    for name in vector_add fatbin_by_hand; do
        # shellcheck disable=SC2086
        cc "$source/examples/$name.c" -o $name $flags
        "$prefix/bin/doorbell" run --soft -- ./$name | grep PASS
        LD_PRELOAD=$folder/libsoftgpu.so ./$name | grep PASS
    done
    "$prefix/bin/doorbell" trace --soft -o trace.json -- ./vector_add
    grep '"cat":"kernel"' trace.json
}
