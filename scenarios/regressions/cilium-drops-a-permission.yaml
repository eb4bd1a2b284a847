apiVersion: rehearse/v1
kind: Scenario
name: cilium-drops-a-permission
description: Chart 1.19.3 drops a permission that 1.18's agents are using. A quick rollout hides it.
source: https://github.com/cilium/cilium/issues/45802
timeout: 10m
stack:
  kubernetes: 1.33
  cilium:
    version: 1.18.9
    with:
      values: {bgpControlPlane: {enabled: true}}
steps:
  - upgrade: {cilium: 1.19.3}
expect:
  - {kind: revoked, status: warning, subject: "*:cilium", resource: ciliumbgppeeringpolicies}
