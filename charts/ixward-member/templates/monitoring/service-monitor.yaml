{{- /* `make generate` copies this from charts/ixward. Edit it there. */ -}}
{{- $own := .Values.monitoring.serviceMonitor }}
{{- if $own.enabled }}
{{- $monitored := include "monitored" . | fromYaml }}
{{- $ports := keys $monitored.jobByPort | sortAlpha }}
# It only lists pods: each is an endpoint for those of these ports that it has.
apiVersion: v1
kind: Service
metadata:
  {{- include "monitoring.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ toJson $monitored.selector }}
  ports:
    {{- range $index, $port := $ports }}
    - {name: {{ $port }}, port: {{ add 9179 $index }}, targetPort: {{ $port }}}
    {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "monitoring.metadata" (list . $own.labels "metrics") | nindent 2 }}
spec:
  selector:
    matchLabels: {{ include "monitoring.labels" (list . "metrics") }}
  endpoints:
    {{- range $port, $job := $monitored.jobByPort }}
    - port: {{ $port }}
      interval: {{ $.Values.monitoring.interval }}
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: {{ $job }}
        # `endpoint` would displace a label of placement's.
        - {action: labeldrop, regex: container|endpoint|service}
    {{- end }}
{{- end }}
