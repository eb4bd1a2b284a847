name: rehearse
description: Rehearse a Kubernetes upgrade in a kind cluster, or verify a fix. The report goes to the job summary.
inputs:
  command:
    description: run, diff, verify, fix or bisect
    default: run
  paths:
    description: Scenario files or folders, one on each line. With base, one chart, kustomization, folder of manifests or GitOps tree.
    required: true
  base:
    description: A Git revision to upgrade from, which the checkout must hold. The diff then goes to the job summary too.
  kubernetes:
    description: With base, the version of Kubernetes
  namespace:
    description: With base, the namespace for a chart, and for objects that name none
  values:
    description: With base, files of values for a chart, one on each line
  skip:
    description: With base, releases to leave out, one on each line
  release:
    description: With base, a chart's release name
  source:
    description: With base, URL=DIR for another Git repository that is checked out, one on each line
  render:
    description: With base, a command on one line that prints the manifests. It runs the pull request's code.
  apply-only:
    description: For run with base, releases whose pods are not started, one on each line
  no-fit:
    description: For run with base, true to give no stand-in to what kind lacks
  helm:
    description: 3 or 4, the major version of Helm that renders and installs charts
  no-strict-variables:
    description: With base, true to take an undefined Flux variable for an empty one
  only:
    description: Filters, one on each line
  set:
    description: NAME=VALUE, one on each line
  shard:
    description: For run, I/N
  retries:
    description: For run, how often to try again after an infrastructure error
  fix:
    description: For verify, manifests or templates, one on each line
  fix-values:
    description: For verify, COMPONENT=PATH, one on each line
  fix-patch:
    description: For verify, COMPONENT=PATH, one on each line
  out:
    description: The folder for the reports and the evidence
    default: rehearse-out
  artifact:
    description: The name to upload that folder under; empty for no upload
    default: rehearse
runs:
  using: composite
  steps:
    # setup-go's own cache hashes only files in the workspace, and from another repository this action is outside it.
    - id: source
      run: |
        root=$(realpath "$GITHUB_ACTION_PATH/../../..")
        echo "root=$root" >>"$GITHUB_OUTPUT"
        echo "modules=$(git hash-object --stdin <"$root/go.sum")" >>"$GITHUB_OUTPUT"
      shell: bash
    - id: go
      uses: actions/setup-go@v7
      with:
        go-version-file: ${{ steps.source.outputs.root }}/go.mod
        cache: false
    - id: cache
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/rehearse-go
        key: rehearse-${{ runner.os }}-${{ runner.arch }}-go${{ steps.go.outputs.go-version }}-${{ steps.source.outputs.modules }}
    - run: make -C "$ROOT" build
      shell: bash
      env:
        ROOT: ${{ steps.source.outputs.root }}
        GOCACHE: ${{ runner.temp }}/rehearse-go/build
        GOMODCACHE: ${{ runner.temp }}/rehearse-go/modules
    # Saved now, since a rehearsal that finds a fault fails the job.
    - uses: actions/cache/save@v6
      if: steps.cache.outputs.cache-hit != 'true'
      with:
        path: ${{ runner.temp }}/rehearse-go
        key: ${{ steps.cache.outputs.cache-primary-key }}
    # The nodes mount the cache. An engine in a container beside the runner sees only the runner's work folder.
    - run: REHEARSE_CACHE=${REHEARSE_CACHE:-$RUNNER_TEMP/rehearse} make -C "$ROOT" --assume-old=build ci-run
      shell: bash
      env:
        ROOT: ${{ steps.source.outputs.root }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_KUBERNETES: ${{ inputs.kubernetes }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_VALUES: ${{ inputs.values }}
        INPUT_SKIP: ${{ inputs.skip }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_SOURCE: ${{ inputs.source }}
        INPUT_RENDER: ${{ inputs.render }}
        INPUT_APPLY_ONLY: ${{ inputs.apply-only }}
        INPUT_NO_FIT: ${{ inputs.no-fit }}
        INPUT_HELM: ${{ inputs.helm }}
        INPUT_NO_STRICT_VARIABLES: ${{ inputs.no-strict-variables }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_SET: ${{ inputs.set }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_RETRIES: ${{ inputs.retries }}
        INPUT_FIX: ${{ inputs.fix }}
        INPUT_FIX_VALUES: ${{ inputs.fix-values }}
        INPUT_FIX_PATCH: ${{ inputs.fix-patch }}
        INPUT_OUT: ${{ inputs.out }}
    - uses: actions/upload-artifact@v7
      if: always() && inputs.artifact != ''
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        overwrite: true
