name: continuous

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # It runs on a cluster once the repository has the variable RBE_ENDPOINT.
  entries:
    uses: ./.github/workflows/entries.yml
    with:
      pipeline: continuous
      layers: ${{ vars.RBE_ENDPOINT && 'rbe' || '' }}
      settings: |
        TFCI_RBE_ENDPOINT=${{ vars.RBE_ENDPOINT }}
        TFCI_RBE_INSTANCE=${{ vars.RBE_INSTANCE }}
        TFCI_RBE_IMAGE=${{ vars.RBE_IMAGE }}
    secrets:
      settings: TFCI_RBE_CREDENTIALS=${{ secrets.RBE_CREDENTIALS }}

  verdict:
    name: continuous
    needs: entries
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: ./
        with: {command: merge, name: continuous}
      - name: Fail for a job that ended badly, whatever its report says
        if: contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')
        run: exit 1
