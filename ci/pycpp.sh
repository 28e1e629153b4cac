#!/usr/bin/env bash
# Builds and tests the framework's Python and C++. Arguments go to `tfci run`.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
exec "$root/utilities/bin/tfci" -C "$root" run pycpp "$@"
