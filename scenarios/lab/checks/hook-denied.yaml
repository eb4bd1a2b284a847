apiVersion: rehearse/v1
kind: Scenario
name: hook-denied
description: A pre-upgrade hook runs under the old role, is denied, and is deleted with its log.
settle: 3s
stack:
  kubernetes: 1.31
  widget: {helm: ../../../fixtures/charts/widget}
steps:
  - upgrade:
      widget:
        helm:
          values:
            hookArgs: [--once, --need=v1/configmaps]
            rules: [{apiGroups: [""], resources: [configmaps], verbs: [list]}]
expect:
  - {kind: denial, verb: list, resource: configmaps}
  - {kind: upgrade-failed, name: widget}
