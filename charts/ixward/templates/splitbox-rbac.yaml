{{- if .Values.splitBox.endpoint }}
{{- $metadata := include "ixward.metadata" (list . "operator" "operator-splitbox") | nindent 2 }}
{{- $hosts := list }}
{{- range until 16 }}
{{- $hosts = append $hosts (printf "ixward-splitbox-slot-%d" .) }}
{{- end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata }}
rules:
  {{- range $group, $resources := dict "" "configmaps, services" "policy" "poddisruptionbudgets" }}
  - apiGroups: [{{ quote $group }}]
    resources: [{{ $resources }}]
    resourceNames: [ixward-splitbox]
    verbs: [get, create, patch]
  {{- end }}
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [{{ join ", " $hosts }}]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [{{ join "-0, " $hosts }}-0]
    verbs: [get, delete]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ join "-key, " $hosts }}-key]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ixward-operator-splitbox}
subjects:
  - {kind: ServiceAccount, name: ixward-operator, namespace: {{ quote .Release.Namespace }}}
{{- end }}
