apiVersion: rehearse/v1
kind: Scenario
name: budgets
description: Budgets that block a drain in different ways, beside one that only looks as if it would.
settle: 5s
stack:
  kubernetes: 1.31
steps:
  - timeout: 60s # a crash loop gets all of it
    upgrade:
      never:
        helm: {chart: ../../../fixtures/charts/widget, values: {budgets: [{minAvailable: 1}]}}
      overlapping:
        helm: {chart: ../../../fixtures/charts/widget, values: {replicas: 2, budgets: [{maxUnavailable: 1}, {minAvailable: 1}]}}
      # Every dry run succeeds; only a real drain shows this one.
      pinned:
        helm: {chart: ../../../fixtures/charts/widget, values: {replicas: 2, pinned: true, budgets: [{maxUnavailable: 1}]}}
      unready:
        helm: {chart: ../../../fixtures/charts/widget, values: {replicas: 2, args: [--need=v1/secrets], budgets: [{maxUnavailable: 1}]}}
      always-allow:
        helm:
          chart: ../../../fixtures/charts/widget
          values: {replicas: 2, args: [--ready-after=1h, --exit-after=1s], budgets: [{maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow}]}
allow:
  - {kind: unhealthy, name: always-allow, reason: it is there to be unready}
expect:
  - {kind: undrainable, name: never, cause: never-allows}
  - {kind: undrainable, name: overlapping, cause: overlapping-budgets}
  - {kind: undrainable, name: pinned, cause: nowhere-to-reschedule}
  - {kind: denial, subject: "*:unready"}
  - {kind: undrainable, name: unready, cause: unready-pods}
