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
  {{- if eq $component "postgresql" }}
  policyTypes: [Ingress, Egress]
  {{- else if eq $component "envoy" }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    {{- range list "registry" "route-server" }}
    - ports: [{port: {{ (get $doors .).port }}}]
      to:
        - podSelector:
            matchLabels:
              {{- include "ixward.selector" (list $ .) | nindent 14 }}
    {{- end }}
    {{- if $.Values.oidc.issuer }}
    - ports: [{port: {{ (include "ixward.jwks" $ | fromYaml).port }}}]
    {{- end }}
  {{- else if eq $component "route-server" }}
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
    {{- range $.Values.routeServer.rpki.caches }}
    - {{- include "ixward.egress" . | nindent 6 }}
    {{- end }}
    {{- with dig "load" "prometheus" "url" "" $.Values.routeServer.selection }}
    {{- $url := urlParse . }}
    {{- $port := regexMatch ":[0-9]+$" $url.host | ternary "" (eq $url.scheme "https" | ternary ":443" ":80") }}
    - {{- include "ixward.egress" (print $url.host $port) | nindent 6 }}
    {{- end }}
  {{- else }}
  {{- /* The rest dial the API server, a database or an OIDC issuer, at addresses that the chart cannot know. */}}
  policyTypes: [Ingress]
  {{- end }}
{{- end }}
{{- end }}
