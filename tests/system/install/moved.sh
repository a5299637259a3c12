#!/bin/bash
# `meson install` gives a tree that works wherever it is moved.
# shellcheck source=tests/system/install/common.sh
. "$(dirname "$0")/common.sh"

meson install -C "$build" --no-rebuild --quiet --destdir "$work/staged"
mv "$(dirname "$(find staged -type d -name bin)")" moved
check_tree "$work/moved"
