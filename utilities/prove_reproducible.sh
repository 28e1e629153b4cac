#!/usr/bin/env bash
# Usage: utilities/prove_reproducible.sh [LAYERS]
# Runs the wheel and libtensorflow jobs in two clones of HEAD, which differ in path, umask and time
# zone and share no Bazel outputs, and compares what they make.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
export TFCI=${1:-py311,linux_x86,no_docker,release,no_upload}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Usage: make_in FOLDER UMASK ZONE [SETTING...]
make_in() (
  clone=$work/$1
  umask "$2"
  export TZ=$3
  shift 3
  git clone --quiet "$root" "$clone"
  cd "$clone"
  trap '(cd framework && ../utilities/bin/bazel clean --expunge)' EXIT
  ci/wheel.sh --set TFCI_HISTORY_ENABLE=0 "$@"
  ci/libtensorflow.sh --set TFCI_HISTORY_ENABLE=0
)

make_in first 022 UTC0
# Equal bytes need no second test.
make_in "second/deeper clone" 077 JST-9 --set TFCI_WHL_BAZEL_TEST_ENABLE=0

cd "$work/first/build_output"
for file in *.whl *.tar.gz; do
  cmp "$file" "$work/second/deeper clone/build_output/$file"
  echo "Both clones made the same $file."
done
