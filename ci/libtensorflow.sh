#!/usr/bin/env bash
# Makes the C library's archive, and runs a C program against it. Arguments go to `tfci run`.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
exec "$root/utilities/bin/tfci" -C "$root" run libtensorflow "$@"
