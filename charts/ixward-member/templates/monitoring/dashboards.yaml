{{- /* `make generate` copies this from charts/ixward. Edit it there. */ -}}
{{- $m := .Values.monitoring }}
{{- if or $m.dashboards.enabled $m.grafana.enabled }}
{{- $without := (include "monitored" . | fromYaml).without }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "monitoring.metadata" (list . ($m.dashboards.enabled | ternary $m.dashboards.labels dict) "dashboards") | nindent 2 }}
  {{- with $m.dashboards.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  {{- range $path, $_ := .Files.Glob "files/monitoring/*.json" }}
  {{- if not (has (base $path | trimSuffix ".json") $without) }}
  {{ base $path }}: {{ $.Files.Get $path | fromJson | toRawJson | toJson }}
  {{- end }}
  {{- end }}
{{- end }}
