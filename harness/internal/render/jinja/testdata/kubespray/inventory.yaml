# What Ansible makes of hosts.ini.
inventory_hostname: node1
group_names: [etcd, k8s_cluster, kube_control_plane]
groups:
  kube_control_plane: [node1]
  etcd: [node1]
  k8s_cluster: [node1, node2]
hostvars:
  node1: {main_access_ip: 172.18.0.2}
