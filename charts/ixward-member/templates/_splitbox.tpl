{{- define "ixward-member.clientConfig" -}}
{{- $v := .Values -}}
{{- $state := "/var/lib/ixward/splitbox-client" -}}
key: port.key
state: {{ $state }}
monitoring: {{ include "ixward-member.socket" (list $v.monitoring.address $v.splitBox.monitoringPort) }}
{{ include "ixward-member.directory" (list $v $state) }}
{{- with $v.controlAddress }}
control-address: {{ quote . }}
{{- end }}
prefixes: {{ toJson $v.splitBox.prefixes }}
{{- if $v.splitBox.rules }}
rules: splitbox-rules.yaml
{{- end }}
{{- range $index, $name := list "outside" "inside" }}
{{- $side := get $v.splitBox $name }}
{{- $port := pick $side "mtu" }}
{{- with $side.interface }}
{{- $_ := set $port "virtual" (printf "net_af_packet%d,iface=%s" $index .) }}
{{- end }}
{{ $name }}: {{ set (pick $side "addresses" "gateways") "port" $port | toJson }}
{{- end }}
{{- range $key, $value := $v.splitBox.settings }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{ end }}

{{/* The client's container. It has the agent steer its prefixes, over the socket in their common volume. */}}
{{- define "ixward-member.client" -}}
{{- $box := .Values.splitBox }}
{{- $arguments := list "client" "--config" "/etc/ixward/splitbox.yaml" }}
{{- $capabilities := list "IPC_LOCK" }}
{{- $devices := dict }}
{{- range $name := list "outside" "inside" }}
{{- with (get $box $name).sriov }}
{{- /* As the SR-IOV network device plugin names it. */}}
{{- $arguments = concat $arguments (list (printf "--%s-pci-variable" $name) (print "PCIDEVICE_" (regexReplaceAll "[./]" . "_" | upper))) }}
{{- $_ := set $devices . (add1 (get $devices . | default 0)) }}
{{- $_ := set $devices (print "hugepages-" $box.hugepageSize) $box.hugepages }}
{{- else }}
{{- $capabilities = list "IPC_LOCK" "NET_ADMIN" "NET_RAW" }}
{{- end }}
{{- end -}}
- name: splitbox
  {{- include "ixward-member.image" (list . "splitbox") | nindent 2 }}
  args: {{ toJson $arguments }}
  {{- include "ixward-member.probes" (list "splitbox" $box.monitoringPort) | nindent 2 }}
  resources: {{ merge (deepCopy $box.resources) (empty $devices | ternary dict (dict "requests" $devices "limits" (deepCopy $devices))) | toJson }}
  {{- include "ixward-member.confined" $capabilities | nindent 2 }}
  volumeMounts:
    - {name: config, mountPath: /etc/ixward, readOnly: true}
    - {name: state, mountPath: /var/lib/ixward}
    - {name: run, mountPath: /run/ixward}
{{- end }}
