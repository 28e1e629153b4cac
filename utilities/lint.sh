#!/usr/bin/env bash
# Runs ruff, mypy, import-linter and shellcheck.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
lint=$("$root/utilities/bin/toolchain" lint)/bin
shellcheck=$("$root/utilities/bin/toolchain" shellcheck)/bin/shellcheck
cd "$root"

"$lint/ruff" check
"$lint/ruff" format --check
"$lint/mypy"
"$lint/mypy" --exclude '_test\.py$' framework/tensorlet framework/tools
PYTHONPATH=ci "$lint/lint-imports"
git ls-files -z --cached --others --exclude-standard '*.sh' '*.bash' 'utilities/bin/*' .ci/run |
  xargs -0 "$shellcheck"
