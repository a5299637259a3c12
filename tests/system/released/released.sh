#!/bin/bash
# What worked with release 0.1.0 still does: a cubin that it compiled, programs that were built with its headers, and the
# command lines of its manual. Usage: released.sh SOURCE BUILD
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/system/install/common.sh
. "$here/../install/common.sh"
release=c09f983
PATH=$build:$PATH

# A source archive or a shallow clone has no history. Today's headers and examples then stand in.
if ! git -C "$source" archive $release include examples 2>/dev/null | tar --extract 2>/dev/null; then
    echo "The sources of $release are not here."
    cp -r "$source"/{include,examples} .
fi
cc -Iinclude "$here/run_stored.c" -o run_stored -L"$build" -lcuda
cc -Iinclude examples/vector_add.c -o vector_add -L"$build" -lcuda
cc -Iinclude examples/fatbin_by_hand.c -o fatbin_by_hand -L"$build" -lcudart

# Each function that it declared still links.
grep -rhoP '^(CUresult|cudaError_t|const char \*) ?\K\w+(?=\()' include >functions
[ "$(wc -l <functions)" -gt 600 ]
echo "void *all[] = {$(paste -sd, functions)}; int main(void) {}" |
    cc -Iinclude -include cuda.h -include cuda_runtime_api.h -xc - -o all -L"$build" -lcuda -lcudart

# expect STATUS TEXT COMMAND...
expect() {
    local status=0
    "${@:3}" >output 2>&1 || status=$?
    if [ $status != "$1" ] || ! xargs -d '\n' <output | grep -aE -- "$2" >/dev/null; then
        echo "'${*:3}' gave status $status, and should give $1 and say '$2':"
        cat output
        exit 1
    fi
}

results='^stored 120 40 7 38 120 200 364 counter 42 shown 6$'
cp "$here/stored.ptx" kernel.ptx
printf '.version 8.0\n.target sm_90\n.address_size 64\n.visible .func spare() { ret; }\n' >library.ptx

expect 0 "$results" doorbell run --soft -- ./run_stored "$here/stored.cubin"
expect 0 'it runs' doorbell inspect "$here/stored.cubin"

expect 0 PASS doorbell run --soft -- ./vector_add
expect 0 PASS doorbell run --soft --explain -- ./fatbin_by_hand
expect 0 PASS doorbell run --soft --gpus 2 --explain -- ./vector_add
expect 0 PASS doorbell run --soft -- env DOORBELL_CHECK_HAZARDS=1 DOORBELL_JIT=native ./vector_add
expect 0 'api: .*push: ' env DOORBELL_DEBUG=api,ioctl,push,jit,cache doorbell run --soft -- ./vector_add
expect 1 'nsufficient' doorbell run --soft --driver-version 12.4 --explain -- ./fatbin_by_hand
expect 0 '^child$' doorbell run -- sh -c 'echo child'
expect 0 '^child$' doorbell run --explain -- sh -c 'echo child'
expect 0 PASS env LD_LIBRARY_PATH="$build" LD_PRELOAD="$build/libsoftgpu.so" ./vector_add
expect 0 PASS env LD_PRELOAD="$build/libsoftgpu.so $build/libcudart.so.13" ./fatbin_by_hand

expect 0 'it runs' doorbell inspect kernel.ptx
expect 0 '"sm_90"|: ?90' doorbell inspect --json --gpu 9.0 kernel.ptx
expect 1 sm_120 doorbell inspect --gpu sm_120 "$here/stored.cubin"
expect 1 'no GPU code' doorbell inspect ./vector_add
expect 2 missing doorbell inspect missing

expect 0 registers doorbell compile -v kernel.ptx
expect 0 EXIT doorbell compile --print kernel.ptx
expect 0 stored doorbell compile --print-passes kernel.ptx
for options in 'library.ptx -v' '-O0 --verbose' '-O 3 --max-registers 32 -v' '--serialize -v'; do
    # shellcheck disable=SC2086
    expect 0 stored doorbell compile kernel.ptx $options --output module.cubin
    expect 0 "$results" doorbell run --soft -- ./run_stored module.cubin
done
doorbell compile - -o - <kernel.ptx >module.cubin
expect 0 "$results" doorbell run --soft -- ./run_stored module.cubin

doorbell cache clear
doorbell cache warm kernel.ptx ./vector_add "$here/stored.cubin"
doorbell cache prune
expect 0 stored doorbell cache list
expect 0 'cache: hit' env DOORBELL_DEBUG=cache doorbell run --soft -- ./run_stored kernel.ptx

mkdir root
expect 0 'can use 1 GPU' doorbell run --soft -- doorbell doctor
expect 1 Remedy doorbell doctor --root root
expect 1 '"no-gpu"' doorbell doctor --json --root root
expect 0 '^doorbell [0-9]' doorbell --version
for command in '' run inspect compile cache doctor; do
    expect 0 Usage doorbell $command --help
done
