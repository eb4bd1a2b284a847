apiVersion: rehearse/v1
kind: Scenario
name: network
description: DNS loses its Service, and then a firewall parts the nodes' pods. Every pod stays Ready.
checkNetwork: true
settle: 2s
stack:
  kubernetes: 1.31
steps:
  - delete: [{kind: Service, namespace: kube-system, name: kube-dns}]
  - name: drop what the worker forwards between pods
    run: '"$REHEARSE_ENGINE" exec "$REHEARSE_CLUSTER-worker" iptables -t raw -I PREROUTING -s 10.244.0.0/16 -d 10.244.0.0/16 -p tcp --dport 5353 -j DROP'
expect:
  - {kind: unreachable, step: 1, cause: dns}
  - {kind: unreachable, step: 2, cause: pod-to-pod}
