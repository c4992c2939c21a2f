{{- if .Values.surelink.endpoints }}
{{- $name := printf "%s-surelink" .Release.Name }}
{{- $metadata := include "ixward-member.metadata" (list . "surelink") | nindent 2 -}}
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
    resources: [surelinks]
    verbs: [list, watch, patch, delete]
  - apiGroups: [ixward.io]
    resources: [surelinks/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
# Takes the links down while the tunnel is still there. Their routes would otherwise stay on the node, and drop traffic.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "ixward-member.metadata" (list . "unlink") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  activeDeadlineSeconds: 240
  template:
    metadata:
      labels:
        {{- include "ixward-member.labels" (list . "unlink") | nindent 8 }}
    spec:
      restartPolicy: OnFailure
      serviceAccountName: {{ $name }}
      {{- include "ixward-member.pod" .Values | nindent 6 }}
      {{- with .Values.surelink.nodeSelector | default .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - {{- include "ixward-member.operator" (list . "remove-links") | nindent 10 }}
      volumes:
        {{- include "ixward-member.operatorVolumes" . | nindent 8 }}
{{- end }}
