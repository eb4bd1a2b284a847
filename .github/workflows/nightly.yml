name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: nightly
jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      paths: ${{ steps.plan.outputs.paths }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - id: plan
        run: make ci-plan

  cell:
    name: ${{ matrix.name }}
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/rehearse
        with:
          paths: ${{ needs.plan.outputs.paths }}
          shard: ${{ matrix.shard }}
          retries: 1
          artifact: cell-${{ matrix.name }}

  merge:
    needs: [plan, cell]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v8
        with:
          pattern: cell-*
          path: rehearse-out/shards
      - uses: actions/cache/restore@v6
        with:
          path: rehearse-out/baseline
          key: night-${{ github.run_id }}
          restore-keys: night-
      - run: make ci-merge
      - uses: actions/cache/save@v6
        if: always()
        with:
          path: rehearse-out/baseline
          key: night-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: night
          path: rehearse-out/night
          overwrite: true
