{{/* A map of values as the agent writes it. Helm would read a key `off` as false, so the values say `disabled`. */}}
{{- define "ixward-member.settings" -}}
{{- $settings := dict }}
{{- range $name, $value := . }}
{{- $_ := set $settings (eq $name "disabled" | ternary "off" (kebabcase $name)) $value }}
{{- end }}
{{- toJson $settings }}
{{- end }}

{{/* Takes a list of BGP sessions, and the start of their password files' names. */}}
{{- define "ixward-member.sessions" -}}
{{- range $index, $session := first . }}
{{- $settings := omit $session "passwordSecret" }}
{{- $_ := set $settings "dial" (dig "dial" true $session) }}
{{- if .passwordSecret }}{{ $_ := set $settings "passwordFile" (printf "%s-%d" (last $) $index) }}{{ end }}
    - {{ include "ixward-member.settings" $settings }}
{{- end }}
{{- end }}

{{/* Takes the values, and the folder for the program's own copy. */}}
{{- define "ixward-member.directory" -}}
{{- $v := first . -}}
directory:
  exchange-key: {{ quote $v.exchange.rootKey }}
  partner-key: {{ quote $v.partner.rootKey }}
  accepted: {{ last . }}/directory.accepted
  registries:
    {{- range $role := list "exchange" "partner" }}
    - endpoint: {{ quote (get $v $role).registry }}
      {{- if (get $v $role).ca }}
      ca: {{ $role }}-ca.crt
      {{- end }}
    {{- end }}
{{- end }}

{{/* Adds the CA certificates that a directory section names to a map of files. Takes the values and the map. */}}
{{- define "ixward-member.addCAs" -}}
{{- range $role := list "exchange" "partner" }}
{{- with (get (first $) $role).ca }}
{{- $_ := set (last $) (printf "%s-ca.crt" $role) . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "ixward-member.config" -}}
{{- $v := .Values -}}
key: port.key
instance: {{ int $v.instance }}
import-policy: import-policy.yaml
monitoring: {{ include "ixward-member.socket" (list $v.monitoring.address $v.monitoring.port) }}
stale-time: {{ quote $v.staleTime }}
{{ include "ixward-member.directory" (list $v "/var/lib/ixward") }}
{{- with $v.filters }}
filters: {{ include "ixward-member.settings" . }}
{{- end }}
{{- with $v.controlAddress }}
control-address: {{ quote . }}
{{- end }}
{{- with $v.filter.attestation }}
filter:
  attestation: {{ toJson . }}
  state: /var/lib/ixward/filter
  audit: {{ toJson $v.filter.audit }}
{{- end }}
splitbox: {state: /var/lib/ixward/splitbox}
console:
  enabled: {{ $v.console.enabled }}
  listen: 127.0.0.1:{{ int $v.console.port }}
  read-only: {{ $v.console.readOnly }}
  session-time: {{ quote $v.console.sessionTime }}
  {{- if $v.splitBox.prefixes }}
  splitbox-socket: /run/ixward/splitbox.sock
  {{- end }}
  {{- if $v.surelink.socketFolder }}
  surelink-socket: /run/ixward-surelink/surelink.sock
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
  graceful-restart: {{ $v.bgp.gracefulRestart }}
  restart-time: {{ quote $v.bgp.restartTime }}
  role: {{ $v.bgp.role }}
  gtsm: {{ $v.bgp.gtsm }}
  neighbours:
    {{- include "ixward-member.sessions" (list $v.bgp.neighbours "password") }}
{{- with $v.shadow.classicServers }}
shadow:
  classic-servers:
    {{- include "ixward-member.sessions" (list . "classic-password") }}
{{- end }}
{{ end }}
