keySecret: port-key
network: {mode: multus, attachment: router-link}
bgp:
  addresses: [192.0.2.101]
  neighbours: [{address: 192.0.2.1}]
monitoring:
  interval: 30s
  serviceMonitor: {enabled: true}
  prometheusRule: {enabled: true}
  prometheus: {enabled: true, persistence: {enabled: false}}
  grafana: {enabled: true, passwordSecret: grafana-admin}
