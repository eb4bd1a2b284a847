apiVersion: rehearse/v1
kind: Scenario
name: servers-healthy
description: >-
  Three members of real etcd roll from 3.4.15 to 3.4.16 and keep their quorum. Real Prometheus goes from 2.14 to 2.34,
  and real Valkey from 9.0 to 9.1. Each goes on with its files.
timeout: 3m
stack:
  kubernetes: 1.31
  etcd: {helm: {chart: ../../../fixtures/servers/etcd, namespace: store}}
  prometheus: {helm: {chart: ../../../fixtures/servers/prometheus, namespace: monitoring}}
  cache: {helm: {chart: ../../../fixtures/servers/valkey, namespace: shop}}
steps:
  - upgrade:
      etcd: {helm: {values: {tag: 3.4.16}}}
      prometheus: {helm: {values: {tag: 2.34.0}}}
      cache: {helm: {values: {tag: 9.1.0}}}
availability:
  - {service: store/etcd, http: {port: 2379, path: /health}}
  - {service: monitoring/prometheus, http: {port: 80, path: /-/ready}}
