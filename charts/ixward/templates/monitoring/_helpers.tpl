{{/* The first four take the root context and a component's name. */}}

{{- define "monitoring.name" -}}
{{ (include "monitored" (first .) | fromYaml).prefix }}-{{ last . }}
{{- end }}

{{- define "monitoring.labels" -}}
{{ (include "monitored" (first .) | fromYaml).selector | merge (dict "app.kubernetes.io/component" (last .)) | toJson }}
{{- end }}

{{/* Further labels may come between the two. */}}
{{- define "monitoring.metadata" -}}
{{- $labels := include "monitoring.labels" . | fromJson -}}
name: {{ include "monitoring.name" . | quote }}
namespace: {{ quote (first .).Release.Namespace }}
labels: {{ eq (len .) 3 | ternary (index . 1) dict | merge $labels | toJson }}
{{- end }}

{{/* A pod's spec, up to the keys that Prometheus's container and Grafana's do not share. */}}
{{- define "monitoring.pod" -}}
{{- $v := (first .).Values -}}
{{- $own := get $v.monitoring (last .) -}}
{{- $isGrafana := eq (last .) "grafana" -}}
{{- $user := ternary 472 65534 $isGrafana -}}
automountServiceAccountToken: {{ not $isGrafana }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ $user }}
  runAsGroup: {{ $user }}
  fsGroup: {{ $user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with $v.image.pullSecrets }}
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
containers:
  - name: {{ last . }}
    image: {{ quote $own.image }}
    imagePullPolicy: {{ $v.image.pullPolicy }}
    resources: {{ toJson $own.resources }}
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
{{- end }}

{{/* The alerts, narrowed to this release, so that several can share one Prometheus. */}}
{{- define "monitoring.alerts" -}}
{{- $monitored := include "monitored" . | fromYaml }}
{{- $alerts := .Values.monitoring.alerts }}
{{- $unknown := $alerts.disabled }}
{{- $groups := list }}
{{- range (.Files.Get "files/monitoring/alerts.yaml" | fromYaml).groups }}
{{- $rules := list }}
{{- range .rules }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert $alerts.disabled) }}
{{- $marked := regexReplaceAll `\b(ixward_\w+|envoy_\w+|up)\b` .expr "${1}{SCOPE}" }}
{{- $_ := set . "expr" ($marked | replace "{SCOPE}{" "{SCOPE, " | replace "SCOPE" $monitored.scope) }}
{{- $_ := set .annotations "runbook_url" (replace "docs/runbook.md" $alerts.runbookURL .annotations.runbook_url) }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
{{- if and $rules (not (has .name $monitored.without)) }}
{{- $groups = append $groups (dict "name" .name "rules" $rules) }}
{{- end }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "monitoring.alerts.disabled: this chart has no alert named %s" (join ", " .)) }}
{{- end }}
{{- toYaml (dict "groups" $groups) }}
{{- end }}
