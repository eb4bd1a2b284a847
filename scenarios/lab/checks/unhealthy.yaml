apiVersion: rehearse/v1
kind: Scenario
name: unhealthy
description: Workloads that fail in different ways, with no denial to give them away.
settle: 5s
stack:
  kubernetes: 1.31
  accountless: {helm: ../../../fixtures/charts/widget}
  crasher: {helm: ../../../fixtures/charts/widget}
steps:
  - timeout: 60s # a crash loop gets all of it
    upgrade:
      # The old pod goes on serving, so the Deployment stays Available.
      accountless:
        patches:
          - {kind: Deployment, merge: {spec: {template: {spec: {serviceAccountName: misspelt}}}}}
      crasher:
        helm: {values: {args: [--exit-after=3s]}}
      failing-job: {manifests: [../../../fixtures/manifests/failing-job.yaml]}
expect:
  - {kind: unhealthy, name: accountless, cause: cannot-create-pods}
  - {kind: unhealthy, name: crasher}
  - {kind: unhealthy, object: Job default/failing, cause: failed}
