name: ci
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
env:
  # Other projects' files are not published here, so the tests that read them are skipped.
  REHEARSE_TESTDATA: none
jobs:
  # The quick answer, with no cluster.
  unit:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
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
      - run: .ci/run unit

  rest:
    name: ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, race, test]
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
      - run: .ci/run ${{ matrix.target }}
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: evidence-${{ matrix.target }}
          path: rehearse-out
          if-no-files-found: ignore
