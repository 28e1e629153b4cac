#!/usr/bin/env bash
# Usage: utilities/rbe_cluster.sh start|stop|status
# A Remote Execution API cluster on loopback, for development and tests: BuildGrid on PostgreSQL.
# RBE_CLUSTER_PORT (8980), RBE_CLUSTER_WORKERS (2) and RBE_CLUSTER_DIR choose another.
set -euo pipefail
utilities=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)

case $#:${1:-} in
  1:start) prefix=$("$utilities/bin/toolchain" rbe) ;;
  1:stop | 1:status) prefix= ;;
  *)
    echo "usage: $0 start|stop|status" >&2
    exit 2
    ;;
esac
python=$("$utilities/bin/toolchain" tfci)/bin/python
exec "$python" -B -E -s "$utilities/rbe/cluster.py" "$1" "$prefix"
