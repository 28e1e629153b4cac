#!/usr/bin/env bash
# Publishes what was staged, where the layers ask for it. Arguments go to `tfci run`.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
exec "$root/utilities/bin/tfci" -C "$root" run upload "$@"
