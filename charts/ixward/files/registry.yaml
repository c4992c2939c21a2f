{{- $v := .Values }}
{{- $peer := get $v (include "ixward.otherRole" .) -}}
role: {{ $v.role }}
listen: ":8443"
monitoring: ":9179"
route-server-asn: {{ int64 $v.routeServerASN }}
peering-lans: {{ toJson $v.peeringLANs }}
blackhole-next-hops: {{ toJson $v.blackholeNextHops }}
root-key: /etc/ixward/keys/root.key
{{- with $v.rootKey.previousSecrets }}
previous-root-keys:
  {{- range $index, $_ := . }}
  - /etc/ixward/keys/previous-{{ $index }}.key
  {{- end }}
{{- end }}
tls:
  certificate: /etc/ixward/internal/tls.crt
  key: /etc/ixward/internal/tls.key
  ca: /etc/ixward/internal/ca.crt
proxy-name: ixward-envoy
controller-name: ixward-controller
peer:
  root-key: {{ quote $peer.rootKey }}
  {{- if eq $v.role "exchange" }}
  endpoint: {{ quote $peer.registry }}
  {{- if $peer.ca }}
  ca: peer-ca.crt
  {{- end }}
  {{- end }}
admins:
  keys: {{ toJson $v.admins.keys }}
  emails: {{ toJson $v.admins.emails }}
{{- if $v.oidc.issuer }}
oidc:
  issuer: {{ quote $v.oidc.issuer }}
  audience: {{ include "ixward.audience" $ | quote }}
  {{- if $v.oidc.ca }}
  ca: oidc-ca.crt
  {{- end }}
{{- end }}
{{- with $v.portal.endpoint }}
portal:
  folder: /usr/share/ixward/portal
  name: {{ $v.portal.name | default (include "ixward.host" .) | toJson }}
  registry: {{ quote (get $v $v.role).registry }}
{{- end }}
