{{- if and .Values.networkPolicy.enabled (eq .Values.network.mode "multus") -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "ixward-member.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "ixward-member.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- with .Values.networkPolicy.monitoringFrom }}
  ingress:
    - ports: [{port: monitoring}]
      from: {{ toJson . }}
  {{- end }}
{{- end }}
