apiVersion: rehearse/v1
kind: Scenario
name: denials
description: Denials of each kind and status, all in pods that stay Ready.
stack:
  kubernetes:
    version: 1.31
    kind:
      kubeadmConfigPatches:
        - '{kind: ClusterConfiguration, apiServer: {extraArgs: {enable-admission-plugins: "NodeRestriction,OwnerReferencesPermissionEnforcement"}}}'
  silent: {helm: ../../../fixtures/charts/widget}
  leader:
    helm:
      chart: ../../../fixtures/charts/widget
      values:
        args: [--lease=default/leader]
        rules: &elect [{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}]
  escalator: {helm: ../../../fixtures/charts/widget}
  owner: {helm: ../../../fixtures/charts/widget}
  unbound: {helm: ../../../fixtures/charts/widget}
  prober: {helm: ../../../fixtures/charts/widget}
  old-fault:
    helm: {chart: ../../../fixtures/charts/widget, values: {args: [--poll=v1/services]}}
  late: {helm: ../../../fixtures/charts/widget}
steps:
  - upgrade:
      # No log mentions this one.
      silent:
        helm: {values: {args: [--poll=v1/secrets@kube-system]}}
      escalator:
        helm:
          values:
            args:
              - '--apply=rbac.authorization.k8s.io/v1/roles@default={"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"}, "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}'
            rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create, patch]}]
            greeting: correct-horse-battery
      owner:
        helm:
          values:
            args:
              - '--apply=v1/configmaps@default={"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "owned", "ownerReferences": [{"apiVersion": "v1", "kind": "Service", "name": "owner", "uid": "1", "blockOwnerDeletion": true}]}}'
            rules: [{apiGroups: [""], resources: [configmaps], verbs: [create, patch, delete]}]
      unbound:
        helm: {values: {args: [--poll=v1/pods]}}
        patches: [{kind: ClusterRole, remove: true}]
      prober:
        helm: {values: {args: [--poll=v1/nodes]}}
      # Denied until the next component grants it.
      late:
        helm: {values: {args: [--poll=v1/configmaps]}}
      late-grant:
        helm: {chart: ../../../fixtures/charts/widget, values: {replicas: 0, rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]}}
        patches:
          - {kind: ClusterRoleBinding, json: [{op: replace, path: /subjects/0/name, value: late}]}
      # It makes its first call 15 s after it is Ready, when the old pod's lease runs out.
      leader:
        helm:
          values:
            args: [--lease=default/leader, --poll=apps/v1/deployments]
            rules: *elect
allow:
  - {kind: denial, subject: "*:prober", resource: nodes, reason: it only probes}
expect:
  - {kind: denial, subject: "*:silent", verb: list, resource: secrets, namespace: kube-system}
  - {kind: denial, subject: "*:leader", verb: list, resource: deployments}
  - {kind: denial, subject: "*:escalator", cause: escalation}
  - {kind: denial, subject: "*:owner", cause: owner-reference}
  - {kind: denial, subject: "*:unbound", resource: pods}
  - {kind: denial, subject: "*:prober", status: allowed}
  - {kind: denial, subject: "*:old-fault", status: preexisting}
  - {kind: denial, subject: "*:late", status: healed}
