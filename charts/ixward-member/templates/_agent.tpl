{{- define "ixward-member.name" -}}
{{ .Release.Name }}-agent
{{- end }}

{{- define "ixward-member.bgpPort" -}}
{{ .Values.bgp.port | default (eq .Values.network.mode "host" | ternary 1179 179) | int }}
{{- end }}

{{/* Takes an IP address and a port. */}}
{{- define "ixward-member.socket" -}}
{{ printf (contains ":" (first .) | ternary "[%s]:%d" "%s:%d") (first .) (int (last .)) | quote }}
{{- end }}

{{/* What the two agents of a port share. A Secret's name may be too long for a label. */}}
{{- define "ixward-member.port" -}}
ixward.io/port: {{ sha256sum .Values.keySecret | trunc 16 | quote }}
{{- end }}

{{- define "ixward-member.updateStrategy" -}}
{{- $strategy := "RollingUpdate" }}
{{- range .Values.bgp.neighbours }}
{{- if not (dig "gracefulRestart" $.Values.bgp.gracefulRestart .) }}{{ $strategy = "OnDelete" }}{{ end }}
{{- end }}
{{- .Values.updateStrategy | default $strategy }}
{{- end }}
