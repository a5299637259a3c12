#!/bin/bash
# libfuzzer.sh SECONDS FOLDER [ptx|fatbin|cubin|cache|orders]...: runs libFuzzer on the readers, for that long each.
# FOLDER keeps the programs, the corpus and any finding. It needs clang, nvcc for the seeds, and a build in $BUILD.
set -eu
source=$(cd "$(dirname "$0")/../../.." && pwd)
doorbell=$(realpath "${BUILD:-$source/build}/doorbell")
seconds=${1:?usage: libfuzzer.sh SECONDS FOLDER [ptx|fatbin|cubin|cache|orders]...}
mkdir -p "${2:?name a folder to work in}"
cd "$2"
shift 2
[ $# -gt 0 ] || set -- ptx fatbin cubin cache orders

seed() {
    local features=$source/tests/image/features.cu
    case $1 in
    ptx) "$source/tests/jit/ptx/fuzz_seeds.py" ptx >ptx.dictionary ;;
    fatbin)
        nvcc -fatbin -arch=sm_90 -Xfatbin -compress-all -Xptxas -O1 "$features" -o fatbin/zstd
        nvcc -fatbin -arch=sm_90 -Xfatbin -compress-all --compress-mode speed "$features" -o fatbin/lz4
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

for reader; do
    [ -d "$reader" ] || { mkdir "$reader" && seed "$reader"; }
    options=()
    case $reader in
    ptx)
        sources=("$source"/{tests/jit/ptx/fuzz_ptx.c,jit/*.c,jit/*/*.c,sass/*.c,image/*.c})
        options=(-dict=ptx.dictionary -max_len=12000)
        ;;
    cache) sources=("$source"/{tests/cache/fuzz_cache.c,cache/*.c}) ;;
    orders) sources=("$source"/{tests/libcuda/nested/fuzz_orders.c,libcuda/nested/family.c} -I"$source/include") ;;
    *) sources=("$source"/{"tests/image/fuzz_$reader.c",image/*.c}) ;;
    esac
    clang -g -O1 -D_GNU_SOURCE -DFUZZING -I"$source" -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
        "${sources[@]}" "$source"/util/*.c -lelf -lzstd -llz4 -lxxhash -o "fuzz_$reader"
    "./fuzz_$reader" -max_total_time="$seconds" -timeout=5 -rss_limit_mb=2048 -verbosity=0 -print_final_stats=1 \
        "${options[@]}" "$reader"
done
