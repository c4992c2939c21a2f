{{- range .Values.surelink.links }}
{{- $peer := include "ixward-member.member" .peer }}
---
apiVersion: ixward.io/v1alpha1
kind: Surelink
metadata:
  name: {{ $.Release.Name }}-as{{ (fromJson $peer).asn | int64 }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "ixward-member.labels" (list $ "surelink") | nindent 4 }}
spec:
  release: {{ quote $.Release.Name }}
  peer: {{ $peer }}
  {{- with .relays }}
  relays:
    {{- range . }}
    - {{ include "ixward-member.member" . }}
    {{- end }}
  {{- end }}
  {{- range $field, $prefixes := pick . "prefixes" "ownPrefixes" }}
  {{ $field }}: {{ toJson $prefixes }}
  {{- end }}
{{- end }}
