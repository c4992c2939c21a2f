namespace: {{ quote .Release.Namespace }}
side: {{ eq .Values.role "exchange" | ternary "A" "B" }}
monitoring: ":9179"
registry:
  endpoint: ixward-registry.{{ .Release.Namespace }}.svc:8443
  name: ixward-registry
  tls-folder: /etc/ixward/internal
placement: ixward-placement.{{ .Release.Namespace }}.svc:9179
