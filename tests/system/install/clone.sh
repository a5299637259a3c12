#!/bin/bash
# In a clone by URL, `make demo` shows the JIT and then the cache.
# shellcheck source=tests/system/install/common.sh
. "$(dirname "$0")/common.sh"
need_git

git clone --quiet --depth 1 "file://$source" doorbell
make -C doorbell demo MESON_OPTIONS=-Dbuildtype=plain | tee output
[ "$(sed -n '/^Running on/,$p' output | grep -owE 'miss|hit|PASS' | uniq | xargs)" = 'miss PASS hit PASS' ]
