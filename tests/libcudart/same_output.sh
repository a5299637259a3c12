#!/bin/bash
# same_output.sh PROGRAM FOLDER: the program prints the same on our runtime as on NVIDIA's, which is in that folder.
set -euo pipefail
theirs=$(LD_LIBRARY_PATH=$2:$LD_LIBRARY_PATH "$1")
ours=$("$1")
[ -n "$ours" ]
diff <(echo "$theirs") <(echo "$ours")
