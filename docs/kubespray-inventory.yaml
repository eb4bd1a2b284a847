# What Kubespray v2.31.0's templates for Calico, CoreDNS and MetalLB need besides their roles' defaults.
# Set addresses such as kube_service_addresses to the kind cluster's.
inventory_hostname: node1
group_names: [etcd, k8s_cluster, kube_control_plane]
groups:
  kube_control_plane: [node1]
  etcd: [node1]
  k8s_cluster: [node1, node2]
hostvars:
  node1: {main_access_ip: 172.18.0.2}

# Kubespray's tasks set these as they run.
clusterIP: "{{ skydns_server }}"
forwardTarget: "{{ skydns_server }}"
upstreamForwardTarget: /etc/resolv.conf
calico_apiserver_cabundle: Cg==

# These have no default.
etcd_metrics_port: 2381
etcd_metrics_service_labels: {k8s-app: etcd}
metallb_config:
  address_pools:
    primary: {ip_range: [172.18.255.0/24]}
  layer2: [primary]
  layer3:
    defaults: {peer_port: 179}
    metallb_peers:
      router: {peer_address: 172.18.0.1, peer_asn: 64512, my_asn: 64513, address_pool: [primary]}
