apiVersion: rehearse/v1
kind: Scenario
name: three-control-planes
description: A healthy upgrade of three control planes behind a load balancer.
stack:
  kubernetes: {version: 1.30, controlPlanes: 3, workers: 0}
  widget: {manifests: [../../../fixtures/manifests/widget/v1]}
steps:
  - upgrade: {kubernetes: 1.31}
