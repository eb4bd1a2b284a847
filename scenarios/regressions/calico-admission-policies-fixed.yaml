apiVersion: rehearse/v1
kind: Scenario
name: calico-admission-policies-fixed
description: The same upgrade, with the template of Kubespray 2.29.1.
source: https://github.com/kubernetes-sigs/kubespray/issues/12487
vars:
  kubespray: https://raw.githubusercontent.com/kubernetes-sigs/kubespray
  template: roles/network_plugin/calico/templates/calico-apiserver.yml.j2
  calico_apiserver_image_repo: quay.io/calico/apiserver
  calico_apiserver_cabundle: "" # servingCerts sets it
  k8s_image_pull_policy: IfNotPresent
timeout: 10m
stack:
  kubernetes: 1.30
  calico:
    version: 3.29.1
    with: {method: manifest}
  calico-apiserver:
    namespace: calico-apiserver
    manifests: ["${kubespray}/v2.27.0/${template}"]
    vars: {calico_version: v3.29.1, calico_apiserver_image_tag: v3.29.1}
    servingCerts:
      - {service: calico-apiserver/calico-api, secret: calico-apiserver-certs, cert: apiserver.crt, key: apiserver.key}
steps:
  - upgrade:
      kubernetes: 1.31
      calico: 3.29.4
      calico-apiserver:
        manifests: ["${kubespray}/v2.29.1/${template}"]
        vars: {calico_version: 3.29.4, calico_apiserver_image_tag: v3.29.4}
