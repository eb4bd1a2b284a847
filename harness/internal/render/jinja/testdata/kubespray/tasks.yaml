# What Kubespray's tasks set as they run, and what has no default.
clusterIP: "{{ skydns_server }}"
forwardTarget: "{{ skydns_server }}"
upstreamForwardTarget: /etc/resolv.conf
calico_apiserver_cabundle: Cg==
metallb_config:
  address_pools:
    primary: {ip_range: [172.18.255.0/24]}
  layer2: [primary]
  layer3:
    defaults: {peer_port: 179}
    metallb_peers:
      router: {peer_address: 172.18.0.1, peer_asn: 64512, my_asn: 64513, address_pool: [primary]}
etcd_metrics_port: 2381
etcd_metrics_service_labels: {k8s-app: etcd}
