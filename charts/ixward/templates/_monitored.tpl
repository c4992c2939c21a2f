{{/* What templates/monitoring needs to know of this chart. $1 in a job is the pod's component. */}}
{{- define "monitored" -}}
prefix: ixward
selector: {app.kubernetes.io/name: ixward}
jobByPort: {monitoring: ixward-$1}
scope: {{ printf "namespace=%q" .Release.Namespace | quote }}
isIsolated: {{ .Values.networkPolicy.enabled }}
without: [{{ if eq .Values.role "partner" }}ixward-filter{{ end }}]
{{- end }}
