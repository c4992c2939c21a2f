{{- $m := .Values.monitoring }}
{{- $monitored := include "monitored" . | fromYaml }}
{{- $prometheus := include "monitoring.labels" (list . "prometheus") }}
{{- $grafana := include "monitoring.labels" (list . "grafana") }}
{{- if and $m.prometheus.enabled $monitored.isIsolated }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "monitoring.metadata" (list . "metrics") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $monitored.selector }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ keys $monitored.jobByPort | sortAlpha | join "}, {port: " }}}]
      from: [{podSelector: {matchLabels: {{ $prometheus }}}}]
{{- end }}
{{- if and $m.prometheus.enabled .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "monitoring.metadata" (list . "prometheus") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ $prometheus }}
  {{- /* It dials the API server and nodes, at addresses that the chart cannot know. */}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: web}]
      from: {{ prepend .Values.networkPolicy.monitoringFrom (dict "podSelector" (dict "matchLabels" (fromJson $grafana))) | toJson }}
{{- end }}
{{- if and $m.grafana.enabled .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "monitoring.metadata" (list . "grafana") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ $grafana }}
  {{- with $m.grafana.from }}
  ingress:
    - ports: [{port: web}]
      from: {{ toJson . }}
  {{- end }}
  {{- if $m.prometheus.enabled }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    - ports: [{port: 9090}]
      to: [{podSelector: {matchLabels: {{ $prometheus }}}}]
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
{{- end }}
