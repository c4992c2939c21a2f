{{- define "ixward-member.tunnelConfig" -}}
{{- $v := .Values -}}
{{- $port := int $v.surelink.monitoringPort -}}
{{- $monitor := include "ixward-member.socket" (list $v.monitoring.address (add $port 1)) | trimAll "\"" -}}
key: port.key
socket-group: 65532
monitoring: {{ include "ixward-member.socket" (list $v.monitoring.address $port) }}
{{ include "ixward-member.directory" (list $v "/var/lib/ixward/surelink") }}
endpoints: {{ toJson $v.surelink.endpoints }}
{{- if eq $v.network.mode "multus" }}
forwarding-sysctls: /host/proc/sys/net
{{- end }}
{{- range $key, $value := merge (deepCopy $v.surelink.settings) (dict "monitor" (dict "monitoring" $monitor)) }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{ end }}

{{/*
The tunnel's attachments, as a list with commas or in JSON, after the one that turns forwarding off. Multus numbers
interfaces by their place, so each is given the name that it would have had.
*/}}
{{- define "ixward-member.tunnelNetworks" -}}
{{- $given := trim .Values.surelink.attachment -}}
{{- $first := printf "%s-surelink" .Release.Name -}}
{{- if hasPrefix "[" $given -}}
{{- $all := list (dict "name" $first "interface" "none0") -}}
{{- range $index, $network := mustFromJson $given -}}
{{- $all = append $all (merge $network (dict "interface" (printf "net%d" (add1 $index)))) -}}
{{- end -}}
{{- toJson $all -}}
{{- else -}}
{{- $first }}@none0
{{- range $index, $network := splitList "," $given }},{{ trim $network }}{{ if not (contains "@" $network) }}@net{{ add1 $index }}{{ end }}{{ end }}
{{- end -}}
{{- end }}

{{- define "ixward-member.operatorConfig" -}}
namespace: {{ quote .Release.Namespace }}
release: {{ quote .Release.Name }}
socket: /run/ixward/surelink.sock
monitoring: {{ include "ixward-member.socket" (list .Values.monitoring.address (add .Values.surelink.monitoringPort 2)) }}
{{ end }}

{{/* The operator's container. Takes the root context and its mode. It alone has a token, and it has no port key. */}}
{{- define "ixward-member.operator" -}}
name: operator
{{ include "ixward-member.image" (list (first .) "operator") }}
args: [--mode, {{ last . }}, --config, /etc/ixward/operator.yaml]
resources: {{ toJson (first .).Values.surelink.sidecarResources }}
{{ include "ixward-member.confined" list }}
volumeMounts:
  - {name: public, mountPath: /etc/ixward, readOnly: true}
  - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
{{- end }}

{{- define "ixward-member.operatorVolumes" -}}
- name: public
  configMap: {name: {{ .Release.Name }}-surelink}
- name: token
  projected:
    sources:
      - serviceAccountToken: {path: token}
      - configMap: {name: kube-root-ca.crt}
{{- end }}

{{/* A member as a Surelink writes it, whether the values say 64501 or AS64501. */}}
{{- define "ixward-member.member" -}}
{{- $asn := kindIs "string" .asn | ternary (toString .asn | lower | trimPrefix "as" | atoi) (int64 .asn) -}}
{{ set (pick . "port") "asn" $asn | toJson }}
{{- end }}
