name: e2e
on:
  schedule:
    - cron: "43 1 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: e2e
env:
  # Other projects' files are not published here, so the tests that read them are skipped.
  REHEARSE_TESTDATA: none
jobs:
  e2e:
    name: ${{ matrix.part }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # The other parts of e2e/parts_test.go need the lab, or other projects' files.
        part: [checks, upgrades, reports, kubernetes, current, node-roll, commands, pull-requests, faults]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
          cache-dependency-path: |
            go.sum
            fixtures/apiserver/go.sum
      - run: make e2e-${{ matrix.part }}
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: evidence-${{ matrix.part }}
          path: rehearse-out
          if-no-files-found: ignore
