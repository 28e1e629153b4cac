#!/usr/bin/env bash
# Usage: utilities/pycpp_in_container.sh [BASE_IMAGE]
# The whole path on one machine: builds the builder image, pushes it to the registry on loopback,
# removes the local copy, and has pycpp pull it and run in it.
set -euo pipefail
root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
export TFCI=py311,linux_x86
image=$("$root/utilities/bin/tfci" -C "$root" env show | sed -n 's/^TFCI_DOCKER_IMAGE=\([^ ]*\).*/\1/p')

"$root/utilities/registry.sh" start
# The host's network, so that its proxy or package mirror serves the build too.
docker build --network=host ${1:+--build-arg "BASE=$1"} --tag "$image" "$root/utilities"
docker push "$image"
"$root/utilities/bin/tfci" -C "$root" docker clean --here
docker image rm "$image"
exec "$root/ci/pycpp.sh"
