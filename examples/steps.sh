# shellcheck shell=bash
# Shared by the two scripts that show a failure. They run in a scratch folder, on the build in $BUILD or ../build.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
build=$(cd "${BUILD:-$examples/../build}" 2>/dev/null && pwd) || build=
if [ ! -x "$build/doorbell" ]; then
    echo "Build Doorbell first, with \`make\`." >&2
    exit 2
fi
PATH=$build:$build/examples:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CUDA_CACHE_PATH=$scratch

show() {
    echo "\$ $*"
    "$@" 2>&1
}

# show_failure TEXT COMMAND...: the command must fail and print the text.
show_failure() {
    local wanted=$1
    shift
    if show "$@" >output || ! grep -q "$wanted" output; then
        cat output
        echo "That should have failed with $wanted." >&2
        exit 1
    fi
    cat output
}
