name: nightly

on:
  schedule:
    - cron: 17 3 * * *
  workflow_dispatch:

concurrency: nightly

permissions:
  contents: read

jobs:
  entries:
    uses: ./.github/workflows/entries.yml
    with:
      pipeline: nightly

  # An index trusts this file by its name, so the job cannot be in entries.yml. It publishes there
  # once the repository has the variable NIGHTLY_INDEX_URL.
  publishing:
    name: ${{ matrix.id }}
    needs: entries
    if: ${{ !cancelled() && needs.entries.outputs.publishing }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.entries.outputs.publishing || '{}') }}
    runs-on: ${{ matrix.runner }}
    environment: nightly
    permissions:
      contents: read
      id-token: write # For trusted publishing.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: ./
        with:
          name: nightly
          entry: ${{ matrix.id }}
          date: ${{ matrix.date }}
          layers: ${{ vars.NIGHTLY_INDEX_URL && 'index_upload' || '' }}
        env:
          TWINE_REPOSITORY_URL: ${{ vars.NIGHTLY_INDEX_URL }}

  verdict:
    name: nightly
    needs: [entries, publishing]
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: ./
        with: {command: merge, name: nightly}
      - name: Fail for a job that ended badly, whatever its report says
        if: contains(needs.*.result, 'failure') || contains(needs.*.result, 'cancelled')
        run: exit 1
