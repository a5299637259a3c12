#!/bin/bash
# The archive of `meson dist` builds a Debian package, whose files run the examples.
# shellcheck source=tests/system/install/common.sh
. "$(dirname "$0")/common.sh"
need_git
command -v dh >/dev/null || skip 'needs debhelper'
missing=$(cd "$source" && dpkg-checkbuilddeps 2>&1) || skip "needs the package's build dependencies: ${missing##*: }"

meson dist -C "$build" --no-tests --allow-dirty --formats gztar
tar -xf "$build/meson-dist/doorbell-$3.tar.gz"
(cd "doorbell-$3" && DEB_BUILD_OPTIONS="noopt noautodbgsym parallel=$(nproc)" dpkg-buildpackage --build=binary --no-sign)
rm -r "doorbell-$3"
dpkg-deb --field "doorbell_$3"_*.deb Depends | grep libzstd
dpkg-deb --extract "doorbell_$3"_*.deb root
check_tree "$work/root/usr"
