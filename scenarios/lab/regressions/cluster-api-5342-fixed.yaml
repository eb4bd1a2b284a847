apiVersion: rehearse/v1
kind: Scenario
name: cluster-api-5342-fixed
description: >-
  The same, with the verbs that 0.4.4 added. The real core controllers of 1.13.5 and 1.14.2 run, the second under the
  nearest manifests, those of 1.14.0.
source: https://github.com/kubernetes-sigs/cluster-api/issues/5342
vars:
  upstream: ../../../../shared/upstream
stack:
  kubernetes: {version: 1.33, workers: 0}
  cluster-api:
    version: 1.13.5
    with:
      manifests: ["${upstream}/derived/cluster-api/v1.13.5/core-components.yaml"]
      image: registry.k8s.io/cluster-api/cluster-api-controller:v1.13.5
      certificates: self-signed
      featureGates: {ClusterTopology: true}
steps:
  - upgrade:
      cluster-api:
        version: 1.14.2
        with:
          manifests: ["${upstream}/derived/cluster-api/v1.14.0/core-components.yaml"]
          image: registry.k8s.io/cluster-api/cluster-api-controller:v1.14.2
          patches:
            - kind: ClusterRole
              name: capi-manager-role
              json:
                - {op: test, path: /rules/10/resources/1, value: clusterclasses/status}
                - {op: remove, path: /rules/10/resources/1}
                - {op: remove, path: /rules/10/resources/0}
                - op: add
                  path: /rules/-
                  value: {apiGroups: [cluster.x-k8s.io], resources: [clusterclasses, clusterclasses/status], verbs: [get, list, watch, patch, update]}
  - apply: [../../../fixtures/manifests/cluster-api/cluster-class.yaml]
