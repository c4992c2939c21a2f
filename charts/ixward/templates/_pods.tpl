{{/* Each template here but the last three takes the root context and a component's name. */}}

{{- define "ixward.selector" -}}
app.kubernetes.io/name: ixward
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "ixward.labels" -}}
{{ include "ixward.selector" . }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- end }}

{{/* The metadata of an object that is named after its component, or by a third argument. */}}
{{- define "ixward.metadata" -}}
name: {{ printf "ixward-%s" (last .) | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "ixward.labels" . | nindent 2 }}
{{- end }}

{{- define "ixward.image" -}}
{{- $root := first . -}}
{{- $tag := $root.Values.image.tag | default $root.Chart.AppVersion -}}
{{ printf "%s/ixward-%s:%s" (trimSuffix "/" $root.Values.image.registry) (index . 1) $tag | quote }}
{{- end }}

{{/* The part of a pod's spec that all components share. */}}
{{- define "ixward.pod" -}}
{{- $root := first . -}}
{{- $own := get $root.Values (index . 1) -}}
{{- $user := int ($own.user | default 65532) -}}
automountServiceAccountToken: {{ eq (index . 1) "operator" }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ $user }}
  runAsGroup: {{ $user }}
  fsGroup: {{ $user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with $own.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with $own.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* The part of a container that all components share. */}}
{{- define "ixward.container" -}}
imagePullPolicy: {{ (first .).Values.image.pullPolicy }}
resources: {{ (get (first .).Values (index . 1)).resources | toJson }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A disruption budget, and a Deployment up to its containers. A third argument is the configuration whose change
replaces the pods. */}}
{{- define "ixward.deployment" -}}
{{- $component := slice . 0 2 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "ixward.metadata" $component | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ixward.selector" . | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "ixward.metadata" $component | nindent 2 }}
spec:
  replicas: {{ int (get (first .).Values (index . 1)).replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "ixward.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ixward.labels" . | nindent 8 }}
      annotations:
        ixward.io/configuration: {{ last . | sha256sum | quote }}
    spec:
      {{- include "ixward.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "ixward.selector" . | nindent 14 }}
{{- end }}

{{/* Keeps a stopping pod at work until its Service has stopped sending it connections. Takes the seconds. */}}
{{- define "ixward.linger" -}}
lifecycle:
  preStop:
    sleep: {seconds: {{ . }}}
{{- end }}

{{/* The host of "host:port". */}}
{{- define "ixward.host" -}}
{{ splitList ":" . | first }}
{{- end }}

{{/* What an ID token must name as its audience. */}}
{{- define "ixward.audience" -}}
{{ .Values.oidc.audience | default (include "ixward.host" (get .Values .Values.role).registry) }}
{{- end }}

{{/* The role that this release does not have. */}}
{{- define "ixward.otherRole" -}}
{{ eq .Values.role "exchange" | ternary "partner" "exchange" }}
{{- end }}
