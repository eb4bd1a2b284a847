apiVersion: rehearse/v1
kind: Scenario
name: cilium-drops-a-permission-fixed
description: Chart 1.19.4 restores the permission. With --strict, a revoked watch would fail the run.
source: https://github.com/cilium/cilium/issues/45802
timeout: 10m
stack:
  kubernetes: 1.33
  cilium:
    version: 1.18.9
    with:
      values: {bgpControlPlane: {enabled: true}}
steps:
  - upgrade: {cilium: 1.19.4}
