{{- /* Only the second agent's release has it, because a pod with two budgets can never be evicted. */}}
{{- if eq (int .Values.instance) 1 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ixward-member.metadata" (list . "agent") | nindent 2 }}
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ixward-member.port" . | nindent 6 }}
{{- end }}
