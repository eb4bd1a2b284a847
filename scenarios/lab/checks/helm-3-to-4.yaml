apiVersion: rehearse/v1
kind: Scenario
name: helm-3-to-4
description: >-
  A release that Helm 3 installed is upgraded by Helm 4, which keeps the method of its install.
  It then moves to server-side apply, with a new version, and is rolled back.
drain: never
stack:
  kubernetes: 1.31
  login: {helm: {chart: ../../../fixtures/charts/login, major: 3, values: {revision: 1}}}
  widget: {helm: {chart: ../../../fixtures/charts/widget, major: 3, namespace: widget}}
steps:
  - upgrade: {login: {helm: {major: 4}}, widget: {helm: {major: 4}}}
  - upgrade: {widget: {helm: {serverSide: true, values: {tag: "2"}}}}
  - rollback: [widget]
