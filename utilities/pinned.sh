#!/usr/bin/env bash
# Usage: utilities/pinned.sh TOOLCHAIN PROGRAM [ARGUMENT...]
# Runs a program of a toolchain, installing that first if need be.
set -euo pipefail
prefix=$("${BASH_SOURCE[0]%/*}/bin/toolchain" "${1:?name a toolchain}") || exit 127
exec "$prefix/bin/${2:?name a program}" "${@:3}"
