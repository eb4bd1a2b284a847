apiVersion: rehearse/v1
kind: Scenario
name: clean-manifests
description: A clean upgrade of kustomized manifests, which prunes a ConfigMap, and then the other kinds of step.
settle: 3s
stack:
  kubernetes: 1.30
  widget: {manifests: [../../../fixtures/manifests/widget/v1]}
steps:
  - upgrade:
      widget: {manifests: [../../../fixtures/manifests/widget/v2]}
  - wait:
      - {kind: ConfigMap, namespace: widget, name: only-in-v1, gone: true}
      - {kind: deploy, namespace: widget, name: widget, condition: Available}
      - {kind: pods, namespace: widget, selector: app=widget, jsonPath: "{.spec.containers[0].image}", value: "rehearse.test/widget:2"}
  - restart: widget
  - delete: {kind: PodDisruptionBudget, namespace: widget, name: widget}
  - run: grep -q "$REHEARSE_CLUSTER" "$KUBECONFIG"
