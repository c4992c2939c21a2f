{{- $box := .Values.splitBox }}
{{- if $box.slots -}}
apiVersion: ixward.io/v1alpha1
kind: SplitBox
metadata:
  {{- include "ixward.metadata" (list . "splitbox") | nindent 2 }}
spec:
  role: {{ include "ixward.splitBoxRole" . }}
  endpoint: {{ quote $box.endpoint }}
  {{- include "ixward.resourceSpec" (list . "splitbox") | nindent 2 }}
  slots: {{ toJson $box.slots }}
  port: {{ toJson $box.port }}
  {{- with $box.quotas }}
  quotas: {{ toJson . }}
  {{- end }}
  resources: {{ toJson $box.resources }}
  scheduling: {{ toJson $box.scheduling }}
  shareNodesWithOtherRole: {{ $box.shareNodesWithOtherRole }}
{{- end }}
