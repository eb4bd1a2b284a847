apiVersion: rehearse/v1
kind: Scenario
name: healthy-migrations
description: >-
  Healthy upgrades that move or remove something, each modelled on a public report. The actor stands in for the programs.
timeout: 100s
stack:
  kubernetes: {version: 1.31, workers: 0}
  scaled: {namespace: scaled, helm: ../../../fixtures/upgrades/ok-autoscaled}
  noisy: {namespace: noisy, helm: ../../../fixtures/upgrades/ok-errors-at-start}
  grove: {namespace: grove, helm: ../../../fixtures/upgrades/ok-secret-self-made}
  health: {namespace: health, helm: ../../../fixtures/upgrades/ok-set-to-deployment}
steps:
  - upgrade:
      # The chart leaves the replicas to its autoscaler, so they dip to one.
      # https://github.com/gruntwork-io/helm-kubernetes-services/pull/175
      scaled: {helm: {values: {next: true}}}
      # The new operator logs errors while it starts, and then works.
      # https://github.com/apache/camel-k/issues/5271
      noisy: {helm: {values: {next: true}}}
      # The chart no longer has the Secret, which the operator now creates.
      # https://github.com/ai-dynamo/grove/pull/454
      grove: {helm: {values: {next: true}}}
      # A Deployment takes over the StatefulSet's claim.
      # https://github.com/EMCECS/charts/pull/641
      health: {helm: {values: {next: true}}}
