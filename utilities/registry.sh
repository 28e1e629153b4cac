#!/usr/bin/env bash
# Usage: utilities/registry.sh start|stop|status [PORT]
# A container registry on loopback, for trying the builder image. `stop` deletes what it holds.
set -euo pipefail

address=127.0.0.1:${2:-5055}
state=${XDG_CACHE_HOME:-$HOME/.cache}/tfci/registry-${address##*:}

running() {
  [[ -f $state/pid ]] && ps -ww -p "$(<"$state/pid")" -o args= | grep -qF "$state/config.yml"
}

start() {
  local program
  if ! program=$(command -v docker-registry || command -v registry); then
    echo "error: no registry program is on PATH. On Debian and Ubuntu: apt-get install docker-registry" >&2
    exit 2
  fi
  mkdir -p "$state"
  cat >"$state/config.yml" <<END
version: 0.1
http: {addr: "$address"}
storage: {filesystem: {rootdirectory: "$state/data"}}
END
  nohup "$program" serve "$state/config.yml" >"$state/log" 2>&1 </dev/null &
  echo $! >"$state/pid"
  for _ in {1..100}; do
    sleep 0.1
    running || break
    ! grep -q "listening on" "$state/log" || return 0
  done
  echo "error: the registry did not start on $address. If the port is taken, name another." >&2
  tail -n 5 "$state/log" >&2
  exit 75
}

case ${1:-} in
  start)
    running || start
    echo "The registry runs on $address."
    ;;
  stop)
    ! running || kill "$(<"$state/pid")"
    rm -rf "$state"
    ;;
  status)
    running || { echo "No registry runs on $address."; exit 1; }
    echo "The registry runs on $address."
    ;;
  *)
    echo "usage: $0 start|stop|status [PORT]" >&2
    exit 2
    ;;
esac
