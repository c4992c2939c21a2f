{{/* A reference to the secret with this name. Only a secret that comes by SDS is read again when its files change. */}}
{{- define "ixward.sds" -}}
{name: {{ . }}, sds_config: {path_config_source: {path: /etc/ixward/config/{{ . }}.yaml}}}
{{- end }}

{{/* The file behind such a reference. Takes its name, its kind, its folder, and the file for each field. */}}
{{- define "ixward.sdsFile" -}}
{{- $folder := printf "/etc/ixward/%s" (index . 2) -}}
resources:
  - "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret
    name: {{ index . 0 }}
    {{ index . 1 }}:
      {{- range $field, $file := index . 3 }}
      {{ $field }}: {filename: {{ $folder }}/{{ $file }}}
      {{- end }}
      # The kubelet renews a Secret by swapping a link in its folder.
      watched_directory: {path: {{ $folder }}}
{{- end }}

{{/* What all clusters share. Takes the root context, a name, a host and a port. */}}
{{- define "ixward.cluster" -}}
{{- $most := int (first .).Values.envoy.maxConnections -}}
name: {{ index . 1 }}
connect_timeout: 5s
per_connection_buffer_limit_bytes: 262144
cluster_type:
  name: envoy.cluster.dns
  typed_config:
    "@type": type.googleapis.com/envoy.extensions.clusters.dns.v3.DnsCluster
    dns_lookup_family: V4_PREFERRED
load_assignment:
  cluster_name: {{ index . 1 }}
  endpoints:
    - lb_endpoints:
        - endpoint:
            address:
              socket_address: {address: {{ index . 2 | quote }}, port_value: {{ index . 3 }}}
upstream_connection_options:
  tcp_keepalive: {keepalive_time: 15, keepalive_interval: 5, keepalive_probes: 3}
# The default of 1,024 is fewer than a large exchange has ports. One connection carries up to 100 requests.
circuit_breakers:
  thresholds:
    - {max_connections: {{ $most }}, max_pending_requests: {{ $most }}, max_requests: {{ mul $most 100 }}}
{{- end }}

{{/* Passes sessions through to a cluster. Takes its name, and the host that clients ask for. */}}
{{- define "ixward.passThrough" -}}
{{- $name := first . -}}
name: {{ $name }}
filter_chain_match:
  server_names: [{{ last . | quote }}]
filters:
  - name: envoy.filters.network.tcp_proxy
    typed_config:
      "@type": type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
      stat_prefix: {{ replace "-" "_" $name }}
      cluster: {{ $name }}
      # Both ends find a dead session by their own keepalives.
      idle_timeout: 0s
{{- end }}

{{/* The host and port of oidc.jwksURI. */}}
{{- define "ixward.jwks" -}}
{{- $parts := (urlParse .Values.oidc.jwksURI).host | splitList ":" -}}
host: {{ first $parts | quote }}
port: {{ rest $parts | first | default "443" | quote }}
{{- end }}
