{{- $m := .Values.monitoring }}
{{- if $m.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "monitoring.metadata" (list . $m.prometheusRule.labels "alerts") | nindent 2 }}
spec:
  {{- include "monitoring.alerts" . | nindent 2 }}
{{- end }}
{{- if $m.prometheus.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "monitoring.metadata" (list . "alerts") | nindent 2 }}
data:
  alerts.yaml: |
    {{- include "monitoring.alerts" . | nindent 4 }}
{{- end }}
