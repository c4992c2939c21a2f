{{- if .Values.filterFleet.endpoint }}
{{- $metadata := include "ixward.metadata" (list . "operator" "operator-filter-fleet") | nindent 2 }}
{{- $instances := list }}
{{- range until 64 }}
{{- $instances = append $instances (printf "ixward-filter-slot-%d" .) }}
{{- end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata }}
rules:
  - apiGroups: [""]
    resources: [configmaps, services]
    resourceNames: [ixward-filter, ixward-placement]
    verbs: [get, create, patch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    resourceNames: [ixward-filter]
    verbs: [get, create, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [ixward-placement]
    verbs: [get, create, patch]
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [{{ join ", " $instances }}]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [{{ join "-0, " $instances }}-0]
    verbs: [get, delete]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [ixward-filter-key, ixward-filter-simulator, ixward-placement-key]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ixward-operator-filter-fleet}
subjects:
  - {kind: ServiceAccount, name: ixward-operator, namespace: {{ quote .Release.Namespace }}}
{{- end }}
