#!/bin/sh
# A process that opens no node is left alone, and a wrong variable is named.
set -eu
export CUDA_LOG_FILE=stdout

threads=$(DOORBELL_SOFT_GPUS=many grep Threads /proc/self/status)
[ "$threads" = "$(printf 'Threads:\t1')" ]

file=$(mktemp -u)
(umask 027 && echo text >"$file")
mode=$(stat -c %a "$file")
rm "$file"
[ "$mode" = 640 ]

DOORBELL_SOFT_GPUS=many head /dev/nvidiactl 2>&1 | grep 'DOORBELL_SOFT_GPUS is "many"; set it to a number from 0 to 8'
DOORBELL_SOFT_GPUS=0 LC_ALL=C head /dev/nvidiactl 2>&1 | grep 'No such file'
DOORBELL_SOFT_FAIL_AT=1 LC_ALL=C head /dev/nvidiactl 2>&1 | grep 'Cannot allocate memory'
