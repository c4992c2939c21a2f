{{- $v := .Values }}
{{- if or (and $v.filterFleet.endpoint $v.filterFleet.readNodes) (and $v.splitBox.endpoint $v.splitBox.readNodes) }}
{{- $name := printf "ixward-operator-%s" .Release.Namespace -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "ixward.labels" (list . "operator") | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "ixward.labels" (list . "operator") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: ixward-operator, namespace: {{ quote .Release.Namespace }}}
{{- end }}
