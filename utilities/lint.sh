#!/usr/bin/env bash
# Runs every check of tfci.yaml on the host, whatever $TFCI says. Arguments go to `tfci run`.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
unset TFCI
exec "$root/ci/code_check_full.sh" --set TFCI_DOCKER_ENABLE=0 "$@"
