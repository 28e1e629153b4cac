#!/usr/bin/env bash
# Usage: utilities/licence_notice.sh [--fix] FILE...
# A source has one SPDX line, which comes first, or after a `#!` line. --fix adds a missing one.
set -euo pipefail
tag=SPDX-License-Identifier:
fix=false status=0
if [[ ${1:-} == --fix ]]; then
  fix=true
  shift
fi

for file; do
  case $file in
    *.c | *.cc | *.h) notice="// $tag Apache-2.0" ;;
    *.lds) notice="/* $tag Apache-2.0 */" ;;
    *) notice="# $tag Apache-2.0" ;;
  esac
  line=1
  if read -r first <"$file" && [[ $first == '#!'* ]]; then
    line=2
  fi
  found=$(grep -anF "$tag" <"$file") || [[ $? == 1 ]]
  if [[ -z $found ]] && $fix; then
    text=$(awk -v line=$line 'NR < line' <"$file" && echo "$notice" && tail -n +$line <"$file")
    printf '%s\n' "$text" >"$file"
  elif [[ $found != "$line:$notice" ]]; then
    echo "$file:$line: the one licence notice must be this line: $notice"
    status=1
  fi
done
exit $status
