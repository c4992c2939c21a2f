{{- $v := .Values }}
{{- if and $v.networkPolicy.enabled (eq $v.network.mode "multus") }}
{{- /* For each pod, the names of its monitoring ports. */}}
{{- $pods := dict "agent" (empty $v.splitBox.prefixes | ternary (list "monitoring") (list "monitoring" "splitbox")) }}
{{- if $v.surelink.endpoints }}
{{- $_ := set $pods "surelink" (list "tunnel" "monitor" "operator") }}
{{- end }}
{{- range $component, $ports := $pods }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "ixward-member.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "ixward-member.labels" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  {{- with $v.networkPolicy.monitoringFrom }}
  ingress:
    - ports: [{port: {{ join "}, {port: " $ports }}}]
      from: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
