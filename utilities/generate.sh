#!/usr/bin/env bash
# Rewrites the generated pages of docs/: the variables, the keys, their schema and the plans.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
prefix=$("$root/utilities/bin/toolchain" tfci)
PYTHONPATH=$root/ci exec "$prefix/bin/python" "$root/utilities/generate_docs.py"
