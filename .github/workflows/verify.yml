# An example to copy: a pull request that changes a role must turn a red scenario green.
name: verify
on:
  pull_request:
    paths: [fixtures/manifests/stand-in/read-policies.yaml]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/*.sum"
      # The stand-in for calico-apiserver. Build your own images here; a local one wins over a pull.
      - run: make images
      - uses: ./.github/actions/rehearse
        with:
          command: verify
          paths: scenarios/lab/regressions/kubespray-12487.yaml
          fix: fixtures/manifests/stand-in/read-policies.yaml
