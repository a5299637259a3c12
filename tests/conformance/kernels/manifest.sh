#!/bin/sh
# Prints manifest.txt from the CASE and PERF lines of the kernels. With --check it compares the two instead.
# With a folder it lists the kernels there.
set -eu
corpus=$(realpath "$(dirname "$0")")
export LC_ALL=C

manifest() {
    echo '# file kernel set grid block shared n in_type in_count fill out_type out_count compare'
    for source in *.cu; do
        grep -v '^#include <' "$source" | "${CC:-cc}" -E -P -DMANIFEST -I"$corpus" -x c - | grep -o 'MANIFEST_ROW{[^}]*' |
            sed "s/ //g; s/.*{/${source%.cu} /; s/,/ /g"
    done
}

if [ "${1:-}" = --check ]; then
    cd "$corpus"
    manifest | diff manifest.txt -
else
    cd "${1:-$corpus}"
    manifest
fi
