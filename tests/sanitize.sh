#!/bin/bash
# sanitize.sh BUILD: runs the suites under ASan and UBSan, and 16 threads under TSan. The logs are for report.py.
# It reconfigures BUILD for a while, since another folder would need all of nvcc's programs again.
set -euo pipefail
build=${1:?usage: sanitize.sh BUILD}
trap 'meson configure "$build" -Db_sanitize=none && ninja -C "$build"' EXIT
rm -f "$build"/meson-logs/{address,thread}.json

# The suite `install` builds trees of its own, and `no-sanitizer` leaves no room for a runtime that must be loaded first.
meson configure "$build" -Db_sanitize=address,undefined
ninja -C "$build"
meson test -C "$build" --no-rebuild --print-errorlogs --logbase address --no-suite={install,no-sanitizer,gpu} || true

meson configure "$build" -Db_sanitize=thread
ninja -C "$build" stack tests/libcuda/robust/stress
meson test -C "$build" --no-rebuild --print-errorlogs --logbase thread '16 threads' || true
