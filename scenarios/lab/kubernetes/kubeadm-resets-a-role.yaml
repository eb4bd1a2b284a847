apiVersion: rehearse/v1
kind: Scenario
name: kubeadm-resets-a-role
description: >-
  A controller leans on a rule that someone added to CoreDNS's role. kubeadm writes that role anew, so the
  denial begins in the middle of the upgrade, among the harmless ones. The controller has one replica, so the
  node roll also takes its Service down for longer than the limit. The audit log rotates several times meanwhile.
stack:
  kubernetes:
    version: 1.30
    kind:
      kubeadmConfigPatches:
        - '{kind: ClusterConfiguration, apiServer: {extraArgs: {audit-log-maxsize: "1"}}}'
  borrowed-role: {manifests: [../../../fixtures/manifests/borrowed-role.yaml]}
  widget:
    helm:
      chart: ../../../fixtures/charts/widget
      values: {args: [--poll=v1/configmaps, --ready-after=4s]}
steps:
  - upgrade: {kubernetes: 1.31}
availability:
  - {service: default/widget, maxUnavailable: 2s}
expect:
  - {kind: denial, step: 1, subject: "*:widget", verb: list, resource: configmaps}
  - {kind: unavailable, object: Service default/widget}
