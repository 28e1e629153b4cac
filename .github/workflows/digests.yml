name: digests

on:
  schedule:
    - cron: 43 5 * * 1
  workflow_dispatch:

concurrency: digests

permissions: {}

jobs:
  refresh:
    runs-on: ubuntu-24.04
    permissions:
      contents: write # To push the branch.
      pull-requests: write # To open the pull request.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - run: utilities/bin/tfci docker pin
      - run: utilities/propose_digests.sh
        env:
          GH_TOKEN: ${{ github.token }}
