apiVersion: rehearse/v1
kind: Scenario
name: no-new-work
description: >-
  One controller keeps its old objects Ready and ignores new ones, beside one that does not change. A chart fails
  one of its two tests. The actor and shell scripts stand in for the programs.
settle: 5s
drain: never
stack:
  kubernetes: {version: 1.31, workers: 0}
  ticket: {namespace: ticket, manifests: [../../../fixtures/upgrades/class-required/v1.yaml]}
  ticket-mine: {namespace: ticket, manifests: [../../../fixtures/upgrades/class-required/mine.yaml]}
  courier: {namespace: courier, manifests: [../../../fixtures/upgrades/cr-not-ready/v1.yaml]}
  courier-mine: {namespace: courier, manifests: [../../../fixtures/upgrades/cr-not-ready/mine.yaml]}
  tested:
    helm:
      chart: ../../../fixtures/charts/store
      values:
        stores:
          right: {test: wget -qO- http://right/}
          wrong: {test: 'wget -qO- http://wrong/ | tee /dev/stderr | grep ok'}
steps:
  - upgrade:
      # The new controller takes only the objects of its class.
      ticket: {manifests: [../../../fixtures/upgrades/class-required/v2.yaml]}
      # One program still answers, but with another text.
      tested:
        helm:
          values:
            stores:
              right: {version: 2, test: wget -qO- http://right/}
              wrong: {script: echo sorry >/tmp/www/index.html, test: 'wget -qO- http://wrong/ | tee /dev/stderr | grep ok'}
expect:
  - {kind: unhealthy, cause: test-failed, name: wrong-test}
  - {kind: unhealthy, cause: no-new-work, namespace: ticket}
