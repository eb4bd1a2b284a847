apiVersion: rehearse/v1
kind: Scenario
name: healthy-look-alikes
description: >-
  Healthy upgrades that look like broken ones, each modelled on a public report. The actor stands in for the programs.
timeout: 100s
stack:
  kubernetes: {version: 1.31, workers: 0}
  monitoring: {manifests: [../../../fixtures/manifests/service-monitors.yaml]}
  hands: {namespace: hands, helm: ../../../fixtures/upgrades/ok-cache-swap/v1}
  meet: {namespace: meet, helm: ../../../fixtures/upgrades/ok-dependency-restart/v1}
  runner: {namespace: runner, helm: ../../../fixtures/upgrades/ok-metrics-port/v1}
  depot: {namespace: depot, helm: ../../../fixtures/upgrades/ok-orphan-recreate/v1}
steps:
  - upgrade:
      # Another program replaces the cache, whose data is dropped on purpose.
      # https://github.com/OpenHands/OpenHands-Cloud/pull/973
      hands: {helm: {chart: ../../../fixtures/upgrades/ok-cache-swap/v2}}
      # The new API pod exits until its cache, which the same upgrade restarts, is back.
      # https://github.com/Vexa-ai/vexa/issues/248
      meet: {helm: {chart: ../../../fixtures/upgrades/ok-dependency-restart/v2}}
      # The metrics move to another port, and the ServiceMonitor follows.
      # https://github.com/actions/actions-runner-controller/pull/527
      runner: {helm: {chart: ../../../fixtures/upgrades/ok-metrics-port/v2}}
      # A hook deletes the StatefulSet and leaves its pods, which the new one adopts.
      # https://github.com/jfrog/charts/pull/2244
      depot: {helm: {chart: ../../../fixtures/upgrades/ok-orphan-recreate/v2}}
expect:
  - {kind: unhealthy, status: warning, cause: restarted, object: Deployment meet/api}
  - {kind: unreachable, status: warning, cause: port, object: Service runner/metrics}
