{{/* What the agent's pod and the tunnel's share. */}}

{{/* Takes the root context and a component's name, as do the next two. */}}
{{- define "ixward-member.labels" -}}
app.kubernetes.io/name: ixward-member
app.kubernetes.io/component: {{ last . }}
app.kubernetes.io/instance: {{ quote (first .).Release.Name }}
{{- end }}

{{- define "ixward-member.metadata" -}}
name: {{ (first .).Release.Name }}-{{ last . }}
namespace: {{ quote (first .).Release.Namespace }}
labels:
  {{- include "ixward-member.labels" . | nindent 2 }}
{{- end }}

{{- define "ixward-member.image" -}}
{{- $image := (first .).Values.image -}}
image: {{ printf "%s/ixward-%s:%s" (trimSuffix "/" $image.registry) (last .) ($image.tag | default (first .).Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{/* Takes the values. */}}
{{- define "ixward-member.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes the capabilities to keep. They reach only a process that is root. */}}
{{- define "ixward-member.confined" -}}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]{{ with . }}, add: [{{ join ", " . }}]{{ end }}}
{{- end }}

{{/* Takes the name and number of a program's monitoring port. */}}
{{- define "ixward-member.probes" -}}
ports:
  - {name: {{ first . }}, containerPort: {{ int (last .) }}}
readinessProbe:
  grpc: {port: {{ int (last .) }}}
  periodSeconds: 3
  timeoutSeconds: 3
# Not its health: a restart would not bring back what it waits for, and would lose what it holds.
livenessProbe:
  tcpSocket: {port: {{ first . }}}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{/* Takes `persistence`. */}}
{{- define "ixward-member.claim" -}}
volumeClaimTemplates:
  - metadata: {name: state}
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .storageClass }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources:
        requests: {storage: {{ quote .size }}}
{{- end }}
