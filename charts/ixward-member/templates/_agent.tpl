{{- define "ixward-member.name" -}}
{{ .Release.Name }}-agent
{{- end }}

{{- define "ixward-member.labels" -}}
app.kubernetes.io/name: ixward-member
app.kubernetes.io/component: agent
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "ixward-member.metadata" -}}
name: {{ include "ixward-member.name" . }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "ixward-member.labels" . | nindent 2 }}
{{- end }}

{{- define "ixward-member.bgpPort" -}}
{{ .Values.bgp.port | default (eq .Values.network.mode "host" | ternary 1179 179) | int }}
{{- end }}

{{/* Takes an IP address and a port. */}}
{{- define "ixward-member.socket" -}}
{{ printf (contains ":" (first .) | ternary "[%s]:%d" "%s:%d") (first .) (int (last .)) | quote }}
{{- end }}

{{- define "ixward-member.config" -}}
{{- $v := .Values -}}
key: port.key
monitoring: {{ include "ixward-member.socket" (list $v.monitoring.address $v.monitoring.port) }}
stale-time: {{ quote $v.staleTime }}
directory:
  exchange-key: {{ quote $v.exchange.rootKey }}
  partner-key: {{ quote $v.partner.rootKey }}
  accepted: /var/lib/ixward/directory.accepted
  registries:
    {{- range $role := list "exchange" "partner" }}
    - endpoint: {{ quote (get $v $role).registry }}
      {{- if (get $v $role).ca }}
      ca: {{ $role }}-ca.crt
      {{- end }}
    {{- end }}
bgp:
  listen:
    {{- range $v.bgp.addresses }}
    - {{ include "ixward-member.socket" (list . (include "ixward-member.bgpPort" $)) }}
    {{- end }}
  {{- with $v.bgp.routerID }}
  router-id: {{ quote . }}
  {{- end }}
  hold-time: {{ quote $v.bgp.holdTime }}
  neighbours:
    {{- range $index, $neighbour := $v.bgp.neighbours }}
    - address: {{ quote .address }}
      dial: {{ dig "dial" true . }}
      {{- with .port }}
      port: {{ int . }}
      {{- end }}
      {{- with .families }}
      families: {{ toJson . }}
      {{- end }}
      {{- if .passwordSecret }}
      password-file: password-{{ $index }}
      {{- end }}
    {{- end }}
{{ end }}
