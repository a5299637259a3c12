#!/bin/bash
# With tools that are broken or of another release, the build needs none of them, and their tests skip with a reason.
# shellcheck source=tests/system/install/common.sh
. "$(dirname "$0")/common.sh"

mkdir bin
for tool in nvcc:13.0 nvcc-12:12.4 nvcc-newest:13.5 ptxas:11.5 nvdisasm:11.5 cuobjdump:11.5 clang:0; do
    # shellcheck disable=SC2016
    printf '#!/bin/sh\necho release %s,\n[ "$1" = --version ]\n' "${tool#*:}" >"bin/${tool%:*}"
done
chmod +x bin/*
PATH=$work/bin:$PATH

meson setup fresh "$source" -Dnvcc_tests=all >/dev/null
if ninja -C fresh -t commands all meson-test-prereq | grep "^$work/bin/"; then
    exit 1
fi
meson test -C fresh --no-rebuild cubins 'random words of sm_90a' 'random programs' 'from clang' cuda.h api doorbell-toolkit
python3 "$source/tests/support/report.py" fresh/meson-logs/testlog.json | tee report || true
[ "$(grep -c '^skipped: .*: needs ' report)" = 7 ]
grep 'cannot build a program' report
grep 'needs nvdisasm of CUDA 13' report
