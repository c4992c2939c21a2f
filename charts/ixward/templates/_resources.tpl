{{/* The part of the spec that all the resources share. Takes the root context and a component's name. */}}
{{- define "ixward.resourceSpec" -}}
{{- $v := (first .).Values }}
{{- range $role := list "exchange" "partner" }}
{{- $operator := get $v $role -}}
{{ $role }}:
  rootKey: {{ quote $operator.rootKey }}
  registry: {{ quote $operator.registry }}
  {{- with $operator.ca }}
  ca: {{ quote . }}
  {{- end }}
{{ end -}}
image: {{ include "ixward.image" . }}
imagePullPolicy: {{ $v.image.pullPolicy }}
{{- with $v.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes a `persistence` of the values. */}}
{{- define "ixward.storage" -}}
{{- if .enabled }}
storage:
  size: {{ quote .size }}
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The part in SplitBox that this domain may have. */}}
{{- define "ixward.splitBoxRole" -}}
{{ eq .Values.role "exchange" | ternary "entry" "processor" }}
{{- end }}
