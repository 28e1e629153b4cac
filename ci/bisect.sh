#!/usr/bin/env bash
# Finds the commit that broke TF_BISECT_SCRIPT. Arguments go to `tfci bisect`.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
exec "$root/utilities/bin/tfci" -C "$root" bisect "$@"
