# yaml-language-server: $schema=scenario.schema.json
apiVersion: rehearse/v1
kind: Scenario
name: first
description: Roll out a new version of a small application, and check that its nodes can still be drained.
vars:
  # Try --set minAvailable=2: with two replicas, that budget can never allow an eviction.
  minAvailable: 1
stack:
  kubernetes: 1.36
  app:
    # Or a chart: helm: {repo: https://charts.example.com, chart: app, version: 1.0.0}
    manifests: [app.yaml]
steps:
  - upgrade:
      # Only what changes: other manifests, a chart's version, or, as here, patches.
      app:
        patches:
          - kind: Deployment
            merge: {spec: {template: {metadata: {labels: {version: "2"}}}}}
          - kind: PodDisruptionBudget
            merge:
              spec:
                minAvailable: ${minAvailable}
  # - upgrade: {kubernetes: 1.37}
