apiVersion: rehearse/v1
kind: Scenario
name: quietly-narrowed
description: >-
  Upgrades that stop doing a part of their work, each modelled on a public report. The ingress controller is real
  Traefik, and the actor stands in for the other programs.
timeout: 100s
stack:
  kubernetes: {version: 1.31, workers: 1}
  monitoring: {manifests: [../../../fixtures/manifests/service-monitors.yaml]}
  edge: {namespace: edge, helm: ../../../fixtures/upgrades/ingress-class/v1}
  telemetry: {namespace: telemetry, helm: ../../../fixtures/upgrades/metrics-https}
  builds: {namespace: builds, helm: {chart: ../../../fixtures/upgrades/ingress-dropped/v1, values: {hostName: builds.test}}}
  router: {namespace: router, helm: ../../../fixtures/upgrades/node-port-redrawn}
  agent: {namespace: agent, helm: ../../../fixtures/upgrades/toleration-lost/v1}
  mesh: {namespace: mesh, helm: ../../../fixtures/upgrades/injection-stops}
  broker: {namespace: broker, helm: ../../../fixtures/upgrades/user-changed}
  meshed: {namespace: meshed, manifests: [../../../fixtures/upgrades/injection-stops/mine.yaml]}
steps:
  - upgrade:
      # The metrics port now speaks HTTPS, and the ServiceMonitor still says HTTP.
      # https://github.com/open-telemetry/opentelemetry-helm-charts/issues/2063
      telemetry: {helm: {values: {next: true}}}
      # The value with the host is renamed, so the chart drops the user's Ingress.
      # https://github.com/helm/charts/pull/11960
      builds: {helm: {chart: ../../../fixtures/upgrades/ingress-dropped/v2}}
      # The NodePort Service is made anew, and gets another port.
      # https://github.com/vllm-project/production-stack/issues/763
      router: {helm: {values: {next: true}}}
      # The agent does not tolerate the control plane's taint, and runs on the other nodes only.
      # https://github.com/elastic/elastic-agent/pull/864
      agent: {helm: {chart: ../../../fixtures/upgrades/toleration-lost/v2}}
      # The injector selects namespaces by another label, so the user's pods get no sidecar.
      # https://github.com/istio/istio/issues/32746
      mesh: {helm: {values: {next: true}}}
      # The store no longer runs as root, and may not open its files.
      # https://github.com/mariadb-operator/mariadb-operator/issues/863
      broker: {helm: {values: {next: true}}}
expect:
  - {kind: unavailable, cause: scrape, object: ServiceMonitor telemetry/operator}
  - {kind: unavailable, cause: route, object: Ingress builds/builds}
  - {kind: lost, cause: recreated, object: Service router/router}
  - {kind: unhealthy, cause: fewer-pods, object: DaemonSet agent/agent}
  - {kind: dangling, cause: removed, object: Deployment meshed/shop}
  - {kind: unhealthy, cause: crashing, object: StatefulSet broker/broker}
