#!/bin/bash
# libfuzzer.sh SECONDS FOLDER [TARGET]...: runs libFuzzer on each target, or on all, for that long each.
# FOLDER keeps the build, the corpus and any finding. It needs clang, nvcc for the seeds, and a build in $BUILD.
set -eu
source=$(cd "$(dirname "$0")/../../.." && pwd)
doorbell=$(realpath -m "${BUILD:-$source/build}/doorbell")
seconds=${1:?usage: libfuzzer.sh SECONDS FOLDER [TARGET]...}
mkdir -p "${2:?name a folder to work in}"
cd "$2"
shift 2

[ -f build/build.ninja ] || CC=${CC:-clang} meson setup build "$source" -Dlibfuzzer=true -Doptimization=1 -Db_lundef=false \
    -Db_sanitize=address,undefined -Dc_args='-DFUZZING -fsanitize=fuzzer-no-link'
# shellcheck disable=SC2046 # a word for each target
[ $# -gt 0 ] || set -- $(ninja -C build -t targets all | sed -n 's|^tests/fuzz_\([a-z]*\): c_LINKER|\1|p')

seed() {
    local features=$source/tests/image/features.cu
    case $1 in
    ptx) "$source/tests/jit/ptx/fuzz_seeds.py" ptx >ptx.dictionary ;;
    fatbin)
        nvcc -fatbin -arch=sm_90 -Xfatbin -compress-all -Xptxas -O1 "$features" -o fatbin/zstd
        nvcc -fatbin -arch=sm_90 -Xfatbin -compress-all --compress-mode speed "$features" -o fatbin/lz4
        ! command -v nvcc-newest || # CUDA 13.0 writes no groups of entries
            nvcc-newest -fatbin --concat -gencode=arch=compute_90,code={sm_90,compute_90} "$features" -o fatbin/group
        printf '// PTX\n.version 8.0\n.target sm_90a\n' >fatbin/text
        ;;
    cubin)
        nvcc -cubin -arch=sm_90a "$features" -o cubin/linked
        nvcc -cubin -arch=sm_90 -rdc=true "$features" -o cubin/relocatable
        ar rc cubin/archive cubin/relocatable
        ;;
    cache)
        echo '.version 8.0 .target sm_90 .address_size 64 .entry empty() { ret; }' >empty.ptx
        CUDA_CACHE_PATH=. "$doorbell" cache warm empty.ptx
        cp doorbell/* cache/
        ;;
    esac
}

for target; do
    ninja -C build "tests/fuzz_$target"
    [ -d "$target" ] || { mkdir "$target" && seed "$target"; }
    case $target in
    ptx) options=(-dict=ptx.dictionary -max_len=12000) ;;
    journal) options=(-close_fd_mask=2 -len_control=0 -max_len=2000 -use_value_profile=1) ;; # stderr gets its summaries
    *) options=() ;;
    esac
    "build/tests/fuzz_$target" -max_total_time="$seconds" -timeout=10 -rss_limit_mb=2048 -verbosity=0 \
        -print_final_stats=1 "${options[@]}" "$target"
done
