#!/usr/bin/env bash
# Opens a pull request with what `tfci docker pin` changed, or updates the one that is open.
set -euo pipefail
branch=tfci/digests
title="Refresh the image digests"
body="Their tags now name other images."

if git diff --quiet; then
  echo "Every digest is current."
  exit
fi
git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
  commit --all --message "$title" --message "$body"
git -c credential.helper='!gh auth git-credential' push --force origin "HEAD:refs/heads/$branch"
open=$(gh pr list --head "$branch" --json isCrossRepository --jq 'map(select(.isCrossRepository | not)) | length')
[[ $open != 0 ]] || gh pr create --head "$branch" --title "$title" --body "$body"
