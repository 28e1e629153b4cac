#!/usr/bin/env bash
# Usage: ci/ci_sanity.sh [--base REF] [--fix]
# What to run before a push: the checks of the changed files, on the host, with the default layers.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
unset TFCI
exec "$root/utilities/bin/tfci" -C "$root" run code_check_changed_files --set TFCI_DOCKER_ENABLE=0 "$@"
