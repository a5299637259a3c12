#!/bin/bash
# Reproduces cudaErrorInsufficientDriver on the software GPU, and fixes it.
# shellcheck source=examples/steps.sh
. "$(dirname "$0")/steps.sh"

echo "# A program built for the CUDA 13 runtime meets a driver that offers CUDA 12.4."
show_failure cudaErrorInsufficientDriver doorbell run --soft --explain --driver-version 12.4 -- fatbin_by_hand
printf '\n# The fix is a driver of the same major version as the runtime, or a later one.\n'
show doorbell run --soft --driver-version 13.0 -- fatbin_by_hand
