name: reproduce
on:
  workflow_dispatch:
    inputs:
      scenario:
        description: A scenario file
        default: scenarios/regressions/calico-admission-policies.yaml
        required: true
      only:
        description: A cell's name, if it has a matrix
      set:
        description: A variable to override, as NAME=VALUE
permissions:
  contents: read
jobs:
  reproduce:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/rehearse
        with:
          paths: ${{ inputs.scenario }}
          only: ${{ inputs.only }}
          set: ${{ inputs.set }}
