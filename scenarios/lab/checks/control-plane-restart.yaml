apiVersion: rehearse/v1
kind: Scenario
name: control-plane-restart
description: A run step restarts the control plane's container, and everything comes back.
settle: 5s
stack:
  kubernetes: {version: 1.31, workers: 0}
  widget: {manifests: [../../../fixtures/manifests/widget/v1], patches: [{kind: PodDisruptionBudget, remove: true}]}
steps:
  - name: restart the control plane
    run: '"$REHEARSE_ENGINE" restart "$REHEARSE_CLUSTER-control-plane"'
