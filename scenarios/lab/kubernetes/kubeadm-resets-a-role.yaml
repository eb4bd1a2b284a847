apiVersion: rehearse/v1
kind: Scenario
name: kubeadm-resets-a-role
description: >-
  A controller leans on a rule that someone added to CoreDNS's role. kubeadm writes that role anew, so the
  denial begins in the middle of the upgrade, among the harmless ones. The controller has one replica, so the
  node roll also takes its Service and webhook down for longer than the limit. The audit log rotates several times meanwhile.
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
  webhook: {manifests: [../../../fixtures/manifests/idle-webhook.yaml]}
steps:
  - upgrade: {kubernetes: 1.31}
  - name: the audit log did rotate
    run: '"$REHEARSE_ENGINE" exec "$REHEARSE_CLUSTER-control-plane" ls /var/log/audit | grep ^audit-'
    settle: 1s
availability:
  - {service: default/widget, maxUnavailable: 2s}
  - {webhook: widget.rehearse.test, maxUnavailable: 2s}
expect:
  - {kind: denial, step: 1, subject: "*:widget", verb: list, resource: configmaps}
  - {kind: unavailable, object: Service default/widget}
  - {kind: unavailable, object: Webhook widget.rehearse.test}
