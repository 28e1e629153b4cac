#!/usr/bin/env bash
# Builds, repairs, verifies and tests the wheel. Arguments go to `tfci run`.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
exec "$root/utilities/bin/tfci" -C "$root" run wheel "$@"
