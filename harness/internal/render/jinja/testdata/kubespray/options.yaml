# These reach the branches that the defaults leave out.
enable_dual_stack_networks: true
loadbalancer_apiserver: {address: "fd00::10", port: 8443}
kube_version: 1.33.4
calico_version: 3.28.2
calico_network_backend: bird
calico_bpf_enabled: true
calico_mtu: 1440
calico_ipam_host_local: true
calico_feature_control: {ip_addrs_no_ipam: true, floating_ips: "off"}
calico_node_extra_envs: {Z: "1", A: two}
peer_with_router: true
typha_enabled: true
typha_secure: true
enable_dns_autoscaler: false
old_dns_domains: [old.local]
upstream_dns_servers: [192.0.2.1, 192.0.2.2]
dns_upstream_forward_extra_opts: {policy: sequential, force_tcp: ""}
dns_etchosts: |
  192.0.2.7 a.example
  192.0.2.8 b.example
dns_extra_tolerations: [{key: a, value: "true", effect: NoSchedule}]
coredns_external_zones: &zones
  - {zones: [a.example, b.example], nameservers: [192.0.2.53], cache: 5, rewrite: [name stop a.example b.example]}
nodelocaldns_external_zones: *zones
nodelocaldns_ip: "fd00::25"
enable_nodelocaldns_secondary: true
etcd_metrics_service_labels: {k8s-app: etcd, release: "1"}
metallb_speaker_enabled: true
metallb_loadbalancer_class: example
metallb_config:
  controller:
    nodeselector: {role: edge, spot: "false"}
    tolerations: [{key: edge, operator: Equal, value: "", effect: NoSchedule}]
  address_pools:
    second: {ip_range: [192.0.2.0/25], auto_assign: false}
    first: {ip_range: [192.0.2.128/25], avoid_buggy_ips: true}
  layer2: [first]
  layer3:
    defaults: {peer_port: 179, hold_time: 120s}
    communities: {vpn: "1234:1"}
    metallb_peers:
      one: {peer_address: 192.0.2.1, peer_asn: 64512, my_asn: 4200000000, address_pool: [second], communities: [vpn], aggregation_length: 24}
