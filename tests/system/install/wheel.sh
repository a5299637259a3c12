#!/bin/bash
# pip builds a wheel from a git URL. It needs only glibc, carries its licences, works once installed, and leaves nothing.
# pip fetches the build tools, so this is no test of Meson's. Usage: wheel.sh SOURCE
set -- "$(realpath "$1")" "$(realpath "$1")/build"
# shellcheck source=tests/system/install/common.sh
. "$(dirname "$0")/common.sh"
need_git

python3 -m venv environment
pip() { environment/bin/pip --quiet --disable-pip-version-check "$@"; }
pip wheel --config-settings=setup-args=-Doptimization=0 "git+file://$source"
find environment -type f | grep -v __pycache__ | sort >before
pip install --no-index doorbell-*.whl

licences=environment/share/doc/doorbell/licenses
for file in environment/bin/doorbell $(find environment/lib/doorbell -type f); do
    if ldd "$file" 2>/dev/null | grep '=>' | grep -vE "=> $work/environment/|^\s*lib(c|m|mvec)\.so"; then
        echo "$file needs more than glibc"
        exit 1
    fi
done
for library in environment/lib/doorbell/bundled/*; do
    package=$(sed -n "s/^${library##*/}: .* of the package \(.*\), from the source .*=.*/\1/p" $licences/BUNDLED)
    grep -qiE 'copyright|public domain' "$licences/$package"
done
grep -q 'LESSER GENERAL PUBLIC' $licences/LGPL-3

check_tree "$work/environment"
environment/bin/doorbell selftest --soft
environment/bin/doorbell run --soft -- python3 -c 'import ctypes; exit(ctypes.CDLL("libcuda.so").cuInit(0))'

pip uninstall --yes doorbell
find environment -type f | grep -v __pycache__ | sort | diff before -
echo 'The wheel is good.'
