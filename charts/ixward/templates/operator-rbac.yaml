{{- $metadata := include "ixward.metadata" (list . "operator") | nindent 2 }}
{{- $servers := list "ixward-route-server" }}
{{- range untilStep 1 16 1 }}
{{- $servers = append $servers (printf "ixward-route-server-pair-%d" .) }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata }}
rules:
  - apiGroups: [ixward.io]
    resources: [routeservers]
    resourceNames: [ixward-route-server]
    verbs: [list, watch]
  - apiGroups: [ixward.io]
    resources: [routeservers/status]
    resourceNames: [ixward-route-server]
    verbs: [patch]
  {{- range $resource, $name := dict "filterfleets" "ixward-filter" "splitboxes" "ixward-splitbox" }}
  - apiGroups: [ixward.io]
    resources: [{{ $resource }}]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch]
  - apiGroups: [ixward.io]
    resources: [{{ $resource }}/status]
    resourceNames: [{{ $name }}]
    verbs: [patch]
  {{- end }}
  {{- range $group, $resources := dict "" "configmaps, services" "policy" "poddisruptionbudgets" }}
  - apiGroups: [{{ quote $group }}]
    resources: [{{ $resources }}]
    resourceNames: [ixward-route-server]
    verbs: [list, watch, create, patch]
  {{- end }}
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    resourceNames: [{{ join ", " $servers }}]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    resourceNames: [{{ join "-0, " $servers }}-0]
    verbs: [get, delete]
  # It reads no other Secret, and can change none.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ join "-key, " $servers }}-key]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [ixward-operator]
    verbs: [get, update]
  # A plain create cannot be limited by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ixward-operator}
subjects:
  - {kind: ServiceAccount, name: ixward-operator, namespace: {{ quote .Release.Namespace }}}
