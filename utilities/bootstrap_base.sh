#!/usr/bin/env bash
# Usage: utilities/bootstrap_base.sh IMAGE
# Makes a Debian base image with mmdebstrap, for machines that can pull no public one. The image
# trusts the certificates that this machine trusts.
set -euo pipefail

if ! command -v mmdebstrap >/dev/null; then
  echo "error: mmdebstrap is not on PATH. On Debian and Ubuntu: apt-get install mmdebstrap" >&2
  exit 2
fi
mmdebstrap --variant=apt --include=ca-certificates,g++,git,python3,python3-venv \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
  --customize-hook='copy-in /usr/local/share/ca-certificates /usr/local/share' \
  --chrooted-customize-hook=update-ca-certificates \
  bookworm - | docker import --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' - "${1:?name the image}"
