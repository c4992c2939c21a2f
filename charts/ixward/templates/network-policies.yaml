{{- if .Values.networkPolicy.enabled }}
{{- /* For each component, the port that it serves and who may reach it. No list means anyone. */}}
{{- $doors := dict
  "envoy" (dict "port" 8443)
  "registry" (dict "port" 8443 "from" (list "envoy" "operator"))
  "route-server" (dict "port" 7179 "from" (list "envoy"))
  "operator" dict
}}
{{- if not .Values.postgresql.externalSecret }}
{{- $_ := set $doors "postgresql" (dict "port" 5432 "from" (list "registry")) }}
{{- end }}
{{- $fleet := .Values.filterFleet }}
{{- $hostNetwork := dig "hostNetwork" false $fleet.port }}
{{- $onNode := dict "filter" $hostNetwork }}
{{- $behindEnvoy := list "registry" "route-server" }}
{{- if $fleet.slots }}
{{- $_ := set $doors "filter" (dict "port" 7443 "from" (list "envoy")) }}
{{- /* No selector matches an instance on its node's network. Placement admits only the directory's keys. */}}
{{- $_ := set $doors "placement" (dict "port" 7444 "from" (ternary list (list "envoy" "filter") $hostNetwork)) }}
{{- $behindEnvoy = concat $behindEnvoy (list "placement" "filter") }}
{{- end }}
{{- $splitBox := printf "splitbox-%s" (include "ixward.splitBoxRole" .) }}
{{- if .Values.splitBox.slots }}
{{- $_ := set $onNode $splitBox (dig "hostNetwork" false .Values.splitBox.port) }}
{{- /* On a node's network, a processor leaves the usual port to an entry. */}}
{{- $port := and (get $onNode $splitBox) (eq .Values.role "partner") | ternary 7446 7445 }}
{{- $_ := set $doors $splitBox (dict "port" $port "from" (list "envoy")) }}
{{- $behindEnvoy = append $behindEnvoy $splitBox }}
{{- end }}
{{- range $component, $door := $doors }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "ixward.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "ixward.selector" (list $ $component) | nindent 6 }}
  ingress:
    {{- with $door.port }}
    - ports: [{port: {{ . }}}]
      {{- with $door.from }}
      from:
        {{- range . }}
        - podSelector:
            matchLabels:
              {{- include "ixward.selector" (list $ .) | nindent 14 }}
        {{- end }}
      {{- end }}
    {{- end }}
    {{- if and $.Values.networkPolicy.monitoringFrom (ne $component "postgresql") }}
    - ports: [{port: 9179}]
      from: {{ toJson $.Values.networkPolicy.monitoringFrom }}
    {{- end }}
    {{- if eq $component "placement" }}
    {{- /* For the demand. */}}
    - ports: [{port: 9179}]
      from:
        - podSelector:
            matchLabels:
              {{- include "ixward.selector" (list $ "operator") | nindent 14 }}
    {{- end }}
  {{- if eq $component "postgresql" }}
  policyTypes: [Ingress, Egress]
  {{- else if eq $component "envoy" }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    {{- range $behindEnvoy }}
    - ports: [{port: {{ (get $doors .).port }}}]
      {{- if not (get $onNode .) }}
      to:
        - podSelector:
            matchLabels:
              {{- include "ixward.selector" (list $ .) | nindent 14 }}
      {{- end }}
    {{- end }}
    {{- if $.Values.oidc.issuer }}
    - ports: [{port: {{ (include "ixward.jwks" $ | fromYaml).port }}}]
    {{- end }}
  {{- else if has $component (list "route-server" "filter" "placement" $splitBox) }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    {{- /* The registries and the other servers. Where a name leads to a Service in this cluster, the policy sees Envoy's own port. */}}
    {{- range list (regexFind ":.*" $.Values.exchange.registry) (regexFind ":.*" $.Values.partner.registry) | uniq }}
    - ports: [{port: {{ trimPrefix ":" . }}}]
    {{- end }}
    - ports: [{port: {{ $doors.envoy.port }}}]
      to:
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              {{- include "ixward.selector" (list $ "envoy") | nindent 14 }}
    {{- if eq $component "filter" }}
    - ports: [{port: {{ $doors.placement.port }}}]
      to:
        - podSelector:
            matchLabels:
              {{- include "ixward.selector" (list $ "placement") | nindent 14 }}
    {{- with dig "sgx" "pccs" "" $fleet.enclave }}
    - {{- include "ixward.egressToURL" . | nindent 6 }}
    {{- end }}
    {{- else if eq $component "route-server" }}
    {{- range $.Values.routeServer.rpki.caches }}
    - {{- include "ixward.egress" . | nindent 6 }}
    {{- end }}
    {{- with dig "load" "prometheus" "url" "" $.Values.routeServer.selection }}
    - {{- include "ixward.egressToURL" . | nindent 6 }}
    {{- end }}
    {{- end }}
  {{- else }}
  {{- /* The rest dial the API server, a database or an OIDC issuer, at addresses that the chart cannot know. */}}
  policyTypes: [Ingress]
  {{- end }}
{{- end }}
{{- end }}
