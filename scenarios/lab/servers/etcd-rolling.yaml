apiVersion: rehearse/v1
kind: Scenario
name: etcd-rolling
description: >-
  Three members of real etcd, with a budget, roll from 3.4.15 to 3.4.16 and keep their quorum.
timeout: 3m
stack:
  kubernetes: 1.31
  etcd: {helm: {chart: ../../../fixtures/servers/etcd, namespace: store}}
steps:
  - upgrade: {etcd: {helm: {values: {tag: 3.4.16}}}}
availability:
  - {service: store/etcd, http: {port: 2379, path: /health}}
