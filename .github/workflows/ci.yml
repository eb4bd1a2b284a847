name: ci
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/*.sum"
      - run: .ci/run
        env:
          # The recorded logs and the mirror are not published, so the tests that read them cannot run here.
          REHEARSE_TESTDATA: none
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: evidence
          path: rehearse-out
          if-no-files-found: ignore
