#!/usr/bin/env bash
# Runs TF_ANY_TARGETS, or TF_ANY_SCRIPT, under the layers. Arguments go to `tfci run`.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
exec "$root/utilities/bin/tfci" -C "$root" run any "$@"
