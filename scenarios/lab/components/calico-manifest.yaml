apiVersion: rehearse/v1
kind: Scenario
name: calico-manifest
description: >-
  A clean upgrade of Calico's own calico.yaml and apiserver.yaml. A stand-in for the API server serves the certificate
  that rehearse issues; the other pods are not run.
checkNetwork: false
stack:
  kubernetes:
    version: 1.33
    workers: 0
    kind: {networking: {disableDefaultCNI: false}} # no Calico pod runs
  calico:
    version: 3.29.4
    with:
      method: manifest
      apiServer: true
      images: {calico/apiserver: "rehearse.test/stand-in-apiserver:v0.30"}
      patches:
        - {kind: DaemonSet, merge: {spec: {template: {spec: {nodeSelector: {rehearse.test/node: none}}}}}}
        - {kind: Deployment, name: calico-kube-controllers, merge: {spec: {replicas: 0}}}
        - kind: Deployment
          name: calico-apiserver
          json:
            - {op: replace, path: /spec/template/spec/containers/0/readinessProbe/periodSeconds, value: 2}
            - op: replace
              path: /spec/template/spec/containers/0/args
              value:
                - --secure-port=5443
                - --tls-cert-file=/code/apiserver.local.config/certificates/apiserver.crt
                - --tls-private-key-file=/code/apiserver.local.config/certificates/apiserver.key
steps:
  - upgrade: {calico: 3.30.3}
