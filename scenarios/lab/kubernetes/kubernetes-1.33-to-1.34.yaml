apiVersion: rehearse/v1
kind: Scenario
name: kubernetes-1.33-to-1.34
description: A healthy upgrade of two workers, which also takes etcd from 3.5 to 3.6.
stack:
  kubernetes: {version: 1.33, workers: 2}
  widget: {manifests: [../../../fixtures/manifests/widget/v1]}
steps:
  - upgrade: {kubernetes: 1.34}
