{{- $v := .Values }}
{{- $limit := $v.envoy.rateLimit }}
{{- $connections := int $v.envoy.maxConnections }}
{{- $server := include "ixward.host" $v.routeServer.endpoint }}
{{- $fleet := include "ixward.host" $v.filterFleet.endpoint }}
{{- $splitBox := include "ixward.host" $v.splitBox.endpoint }}
{{- $portal := include "ixward.host" $v.portal.endpoint }}
{{- $type := "type.googleapis.com/envoy.extensions" -}}
node: {id: ixward-envoy, cluster: ixward}
# The admin interface can stop Envoy, so only the `monitoring` listener's two paths lead to it.
admin:
  address:
    pipe: {path: /run/ixward/admin.sock}
overload_manager:
  resource_monitors:
    - name: envoy.resource_monitors.global_downstream_max_connections
      typed_config:
        "@type": {{ $type }}.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig
        max_active_downstream_connections: {{ $connections }}
static_resources:
  listeners:
    - name: public
      address:
        socket_address: {address: "::", port_value: 8443, ipv4_compat: true}
      per_connection_buffer_limit_bytes: 262144
      listener_filters_timeout: 10s
      listener_filters:
        - name: envoy.filters.listener.tls_inspector
          typed_config:
            "@type": {{ $type }}.filters.listener.tls_inspector.v3.TlsInspector
      filter_chains:
        # Every pair that there can be, because a change here would end the sessions of all.
        {{- range until 16 }}
        {{- $pair := printf "pair-%d" . }}
        - {{ include "ixward.passThrough" (list $pair (eq . 0 | ternary $server (printf "%s.%s" $pair $server))) | fromYaml | toJson }}
        {{- end }}
        {{- if $fleet }}
        - {{ include "ixward.passThrough" (list "placement" $fleet) | fromYaml | toJson }}
        {{- range until 64 }}
        - {{ include "ixward.passThrough" (list (printf "slot-%d" .) (printf "slot-%d.%s" . $fleet)) | fromYaml | toJson }}
        {{- end }}
        {{- end }}
        {{- range until (empty $splitBox | ternary 0 16) }}
        - {{ include "ixward.passThrough" (list (printf "splitbox-%d" .) (printf "slot-%d.%s" . $splitBox)) | fromYaml | toJson }}
        {{- end }}
        {{- range $chain := empty $portal | ternary (list "registry") (list "portal" "registry") }}
        {{- $browsers := eq $chain "portal" }}
        - name: {{ $chain }}
          {{- if $browsers }}
          filter_chain_match:
            server_names: [{{ quote $portal }}]
          {{- end }}
          transport_socket_connect_timeout: 10s
          transport_socket:
            name: envoy.transport_sockets.tls
            typed_config:
              "@type": {{ $type }}.transport_sockets.tls.v3.DownstreamTlsContext
              {{- if $browsers }}
              # With no validation context there is no request for a certificate, which a browser would put to its user.
              common_tls_context:
                alpn_protocols: [h2, http/1.1]
                tls_params: {tls_minimum_protocol_version: TLSv1_3}
                tls_certificate_sds_secret_configs:
                  - {{ include "ixward.sds" "portal" }}
              {{- else }}
              require_client_certificate: false
              # Every connection proves its key afresh.
              disable_stateless_session_resumption: true
              disable_stateful_session_resumption: true
              common_tls_context:
                alpn_protocols: [h2, http/1.1]
                tls_params:
                  tls_minimum_protocol_version: TLSv1_3
                  # Envoy's default leaves out Ed25519, which every machine's key is.
                  signature_algorithms:
                    - ed25519
                    - ecdsa_secp256r1_sha256
                    - ecdsa_secp384r1_sha384
                    - rsa_pss_rsae_sha256
                    - rsa_pss_rsae_sha384
                    - rsa_pss_rsae_sha512
                tls_certificate_sds_secret_configs:
                  - {{ include "ixward.sds" "public" }}
                # Machines' certificates are self-signed. The handshake proves the key, and the registry judges it.
                validation_context: {trust_chain_verification: ACCEPT_UNTRUSTED}
              {{- end }}
          filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": {{ $type }}.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: {{ $chain }}
                use_remote_address: true
                normalize_path: true
                merge_slashes: true
                path_with_escaped_slashes_action: REJECT_REQUEST
                forward_client_cert_details: SANITIZE_SET
                set_current_client_cert_details: {cert: true}
                request_headers_timeout: 10s
                stream_idle_timeout: 300s
                common_http_protocol_options: {idle_timeout: 300s, headers_with_underscores_action: REJECT_REQUEST}
                http2_protocol_options:
                  max_concurrent_streams: 100
                  initial_stream_window_size: 262144
                  initial_connection_window_size: 1048576
                  connection_keepalive: {interval: 30s, timeout: 30s}
                access_log:
                  - name: envoy.access_loggers.stdout
                    typed_config:
                      "@type": {{ $type }}.access_loggers.stream.v3.StdoutAccessLog
                      log_format:
                        json_format:
                          time: "%START_TIME%"
                          client: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                          method: "%PATH(NQ)%"
                          status: "%GRPC_STATUS%"
                          detail: "%RESPONSE_CODE_DETAILS%"
                          milliseconds: "%DURATION%"
                route_config:
                  virtual_hosts:
                    - name: {{ $chain }}
                      domains: ["*"]
                      {{- if $browsers }}
                      response_headers_to_add:
                        - header: {key: strict-transport-security, value: max-age=31536000}
                      {{- end }}
                      routes:
                        # A watch may be silent for days. Pings find the dead ones.
                        {{- range list "RegistryService/WatchDirectory" "RegistryService/WatchAdmission" "PeerService/Follow" }}
                        - match: {path: /ixward.registry.v1.{{ . }}}
                          route: {cluster: registry, timeout: 0s, idle_timeout: 0s}
                        {{- end }}
                        - match: {prefix: /}
                          route: {cluster: registry, timeout: 0s}
                http_filters:
                  {{- if $browsers }}
                  - name: envoy.filters.http.compressor
                    typed_config:
                      "@type": {{ $type }}.filters.http.compressor.v3.Compressor
                      response_direction_config:
                        common_config:
                          content_type: [text/html, text/css, text/javascript, image/svg+xml, application/grpc-web+proto]
                      compressor_library:
                        name: gzip
                        typed_config:
                          "@type": {{ $type }}.compression.gzip.compressor.v3.Gzip
                          window_bits: 15
                  {{- end }}
                  - name: envoy.filters.http.grpc_web
                    typed_config:
                      "@type": {{ $type }}.filters.http.grpc_web.v3.GrpcWeb
                  - name: envoy.filters.http.local_ratelimit
                    typed_config:
                      "@type": {{ $type }}.filters.http.local_ratelimit.v3.LocalRateLimit
                      stat_prefix: {{ $chain }}
                      filter_enabled: {default_value: {numerator: 100}}
                      filter_enforced: {default_value: {numerator: 100}}
                      rate_limited_as_resource_exhausted: true
                      # Each address has its own bucket. There is no shared one, which a single client could empty.
                      always_consume_default_token_bucket: false
                      max_dynamic_descriptors: {{ $connections }}
                      rate_limits:
                        - actions: [{remote_address: {}}]
                      descriptors:
                        - entries: [{key: remote_address}]
                          token_bucket: &bucket
                            max_tokens: {{ int $limit.burst }}
                            tokens_per_fill: {{ int $limit.perSecond }}
                            fill_interval: 1s
                      token_bucket: *bucket
                  {{- if $v.oidc.issuer }}
                  - name: envoy.filters.http.jwt_authn
                    typed_config:
                      "@type": {{ $type }}.filters.http.jwt_authn.v3.JwtAuthentication
                      providers:
                        oidc:
                          issuer: {{ quote $v.oidc.issuer }}
                          audiences: [{{ include "ixward.audience" $ | quote }}]
                          from_headers: [{name: authorization, value_prefix: "Bearer "}]
                          # The registry checks it again.
                          forward: true
                          remote_jwks:
                            http_uri: {uri: {{ quote $v.oidc.jwksURI }}, cluster: oidc, timeout: 5s}
                            cache_duration: 300s
                            # Routes must not wait for the issuer.
                            async_fetch: {fast_listener: true}
                      rules:
                        # By now the header is Envoy's own, and means that the client has proved a key.
                        - match:
                            prefix: /
                            headers: [{name: x-forwarded-client-cert, present_match: true}]
                        - match: {prefix: /}
                          requires:
                            requires_any:
                              requirements: [{provider_name: oidc}, {allow_missing: {}}]
                  {{- end }}
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": {{ $type }}.filters.http.router.v3.Router
        {{- end }}
    - name: monitoring
      address:
        socket_address: {address: "::", port_value: 9179, ipv4_compat: true}
      ignore_global_conn_limit: true
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": {{ $type }}.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: monitoring
                route_config:
                  virtual_hosts:
                    - name: monitoring
                      domains: ["*"]
                      routes:
                        - match: {path: /ready}
                          route: {cluster: admin}
                        - match: {path: /metrics}
                          route: {cluster: admin, prefix_rewrite: /stats/prometheus}
                http_filters:
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": {{ $type }}.filters.http.router.v3.Router
  clusters:
    - name: admin
      load_assignment:
        cluster_name: admin
        endpoints: [{lb_endpoints: [{endpoint: {address: {pipe: {path: /run/ixward/admin.sock}}}}]}]
    {{- range until 16 }}
    {{- $cluster := list $ (printf "pair-%d" .) (printf "ixward-route-server.%s.svc" $.Release.Namespace) (add 7179 .) }}
    - {{ include "ixward.cluster" $cluster | fromYaml | toJson }}
    {{- end }}
    {{- if $fleet }}
    - {{ include "ixward.cluster" (list . "placement" (printf "ixward-placement.%s.svc" .Release.Namespace) 7444) | fromYaml | toJson }}
    {{- range until 64 }}
    {{- $cluster := list $ (printf "slot-%d" .) (printf "ixward-filter.%s.svc" $.Release.Namespace) (add 7443 .) }}
    - {{ include "ixward.cluster" $cluster | fromYaml | toJson }}
    {{- end }}
    {{- end }}
    {{- range until (empty $splitBox | ternary 0 16) }}
    {{- $cluster := list $ (printf "splitbox-%d" .) (printf "ixward-splitbox.%s.svc" $.Release.Namespace) (add 7445 .) }}
    - {{ include "ixward.cluster" $cluster | fromYaml | toJson }}
    {{- end }}
    - {{- include "ixward.cluster" (list . "registry" (printf "ixward-registry.%s.svc" .Release.Namespace) 8443) | nindent 6 }}
      typed_extension_protocol_options:
        envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
          "@type": {{ $type }}.upstreams.http.v3.HttpProtocolOptions
          explicit_http_config:
            # The connection's window exceeds all its streams', so that slow readers stall nobody else.
            http2_protocol_options:
              max_concurrent_streams: 100
              initial_stream_window_size: 262144
              initial_connection_window_size: 33554432
      transport_socket:
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": {{ $type }}.transport_sockets.tls.v3.UpstreamTlsContext
          sni: ixward-registry
          auto_sni_san_validation: true
          max_session_keys: 0
          common_tls_context:
            alpn_protocols: [h2]
            tls_params: {tls_minimum_protocol_version: TLSv1_3, tls_maximum_protocol_version: TLSv1_3}
            tls_certificate_sds_secret_configs:
              - {{ include "ixward.sds" "internal" }}
            validation_context_sds_secret_config: {{ include "ixward.sds" "internal-ca" }}
    {{- if $v.oidc.issuer }}
    {{- $jwks := include "ixward.jwks" . | fromYaml }}
    - {{- include "ixward.cluster" (list . "oidc" $jwks.host $jwks.port) | nindent 6 }}
      wait_for_warm_on_init: false
      transport_socket:
        name: envoy.transport_sockets.tls
        typed_config:
          "@type": {{ $type }}.transport_sockets.tls.v3.UpstreamTlsContext
          sni: {{ quote $jwks.host }}
          auto_sni_san_validation: true
          common_tls_context:
            tls_params: {tls_maximum_protocol_version: TLSv1_3}
            validation_context:
              trusted_ca:
                {{- if $v.oidc.ca }}
                inline_string: {{ quote $v.oidc.ca }}
                {{- else }}
                filename: /etc/ssl/certs/ca-certificates.crt
                {{- end }}
    {{- end }}
