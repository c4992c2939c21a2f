# The chart's own Prometheus and Grafana, and all that feeds existing ones.
role: exchange
routeServerASN: 4200000000
routeServer:
  endpoint: rs.exchange.example:443
admins:
  keys: [YWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWRtaW4gYWQ=]
monitoring:
  serviceMonitor: {enabled: true, labels: {release: stack}}
  prometheusRule: {enabled: true, labels: {release: stack}}
  alerts: {runbookURL: "https://wiki.exchange.example/ixward/runbook"}
  dashboards: {enabled: true, annotations: {grafana_folder: ixward}}
  prometheus: {enabled: true, alertmanagers: ["alertmanager.monitoring.svc:9093"]}
  grafana:
    enabled: true
    from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}}]
