{{/* What templates/monitoring needs to know of this chart. */}}
{{- define "monitored" -}}
prefix: {{ quote .Release.Name }}
selector: {app.kubernetes.io/name: ixward-member, app.kubernetes.io/instance: {{ quote .Release.Name }}}
jobByPort:
  monitoring: ixward-agent
  splitbox: ixward-splitbox-client
  tunnel: ixward-surelink
  monitor: ixward-surelink-monitor
  operator: ixward-surelink-operator
scope: {{ printf "namespace=%q, pod=~\"%s-(agent|surelink)-0\"" .Release.Namespace .Release.Name | quote }}
isIsolated: {{ and .Values.networkPolicy.enabled (eq .Values.network.mode "multus") }}
without: []
{{- end }}
