apiVersion: rehearse/v1
kind: Scenario
name: answers-go-wrong
description: >-
  Upgrades after which clients get a wrong answer or none, modelled on public reports. The controller is real
  Traefik, and the actor stands in for the other programs.
settle: 5s
timeout: 100s
drain: never
stack:
  kubernetes: {version: 1.31, workers: 0}
  traefik:
    namespace: traefik
    helm:
      repo: https://traefik.github.io/charts
      chart: traefik
      version: 27.0.2
      valuesFiles: [../../../fixtures/upgrades/traefik/quiet-old.yaml]
  mail: {namespace: mail, helm: ../../../fixtures/upgrades/redirect-loop}
  portal: {namespace: portal, helm: ../../../fixtures/upgrades/plain-to-tls}
  secure: {namespace: secure, helm: ../../../fixtures/upgrades/default-certificate}
  maps: {namespace: maps, manifests: [../../../fixtures/upgrades/two-hosts/mine.yaml]}
  dns: {namespace: dns, helm: ../../../fixtures/upgrades/tcp-port-dropped}
  db: {namespace: db, helm: ../../../fixtures/upgrades/loopback-only}
  registry: {namespace: registry, helm: {chart: ../../../fixtures/charts/store, values: {stores: {database: {}}}}}
  guard: {namespace: admin, helm: ../../../fixtures/upgrades/login-lost}
  admin: {namespace: admin, manifests: [../../../fixtures/upgrades/login-lost/mine.yaml]}
steps:
  - upgrade:
      # Traefik 3 takes one host in a rule, and drops the IngressRoute that has two.
      # https://github.com/traefik/traefik/issues/10697
      traefik: {helm: {version: 28.0.0}}
      # The front page redirects to itself.
      # https://github.com/Mailu/helm-charts/issues/352
      mail: {helm: {values: {next: true}}}
      # Plain requests reach a port that speaks TLS, and get 400.
      # https://github.com/kubernetes/ingress-nginx/issues/6822
      portal: {helm: {values: {next: true}}}
      # Clients get the controller's own certificate. Here a second default TLSStore is the cause.
      # https://github.com/traefik/traefik-helm-chart/issues/635
      secure: {helm: {values: {next: true}}}
      # The Service keeps its UDP port, and loses the TCP one. No object names that, so it is only a warning.
      # https://github.com/coredns/helm/issues/212
      dns: {helm: {values: {next: true}}}
      # The database is Ready, and takes no connection from the network.
      # https://github.com/bitnami/charts/issues/8882
      db: {helm: {values: {next: true}}}
      # The database no longer mounts the user's claim.
      # https://github.com/goharbor/harbor/issues/20995
      registry: {helm: {values: {stores: {database: {claims: []}}}}}
      # The middleware of the user's route no longer asks for a login. This one has no report.
      guard: {helm: {values: {next: true}}}
expect:
  - {kind: unavailable, cause: route, object: Ingress admin/admin}
  - {kind: unavailable, cause: route, object: IngressRoute maps/maps}
  - {kind: unavailable, cause: route, object: Ingress mail/mail}
  - {kind: unavailable, object: Ingress portal/portal}
  - {kind: unavailable, cause: route, object: Ingress secure/secure}
  - {kind: unreachable, cause: port, object: Service dns/dns, status: warning}
  - {kind: unreachable, cause: port, object: Service db/db}
  - {kind: lost, cause: left-behind, namespace: registry}
