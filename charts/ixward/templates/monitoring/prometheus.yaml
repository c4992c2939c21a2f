{{- define "monitoring.prometheusConfig" -}}
{{- $m := .Values.monitoring }}
{{- $monitored := include "monitored" . | fromYaml }}
{{- $selector := list }}
{{- range $label, $value := $monitored.selector }}
{{- $selector = append $selector (printf "%s=%s" $label $value) }}
{{- end -}}
global:
  scrape_interval: {{ $m.interval }}
  evaluation_interval: {{ $m.interval }}
rule_files: [alerts.yaml]
{{- with $m.prometheus.alertmanagers }}
alerting:
  alertmanagers:
    - static_configs: [{targets: {{ toJson . }}}]
{{- end }}
scrape_configs:
  - job_name: ixward
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [{{ quote .Release.Namespace }}]}
        selectors: [{role: pod, label: {{ join "," $selector | quote }}}]
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: {{ keys $monitored.jobByPort | sortAlpha | join "|" }}
      - {action: drop, source_labels: [__meta_kubernetes_pod_phase], regex: Failed|Succeeded}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
      {{- range $port, $job := $monitored.jobByPort }}
      - source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_label_app_kubernetes_io_component]
        regex: {{ $port }};(.*)
        target_label: job
        replacement: {{ $job }}
      {{- end }}
{{- end }}

{{- $own := .Values.monitoring.prometheus }}
{{- if $own.enabled }}
{{- $prometheus := list . "prometheus" }}
{{- $name := include "monitoring.name" $prometheus | quote }}
{{- $labels := include "monitoring.labels" $prometheus }}
{{- $metadata := include "monitoring.metadata" $prometheus | nindent 2 }}
{{- $config := include "monitoring.prometheusConfig" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- $metadata }}
data:
  prometheus.yaml: |
    {{- $config | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata }}
spec:
  selector: {{ $labels }}
  ports:
    - {name: web, port: 9090, targetPort: web}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- $metadata }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  # Otherwise a pod that never became ready would block the rollback that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
      annotations:
        ixward.io/configuration: {{ print $config (include "monitoring.alerts" .) | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "monitoring.pod" $prometheus | nindent 6 }}
          args:
            - --config.file=/etc/prometheus/prometheus.yaml
            - --storage.tsdb.path=/prometheus
            - --storage.tsdb.retention.time={{ $own.retention }}
          ports:
            - {name: web, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /-/ready, port: web}
          livenessProbe:
            httpGet: {path: /-/healthy, port: web}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: config, mountPath: /etc/prometheus, readOnly: true}
            - {name: data, mountPath: /prometheus}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: {name: {{ $name }}}
              - configMap: {name: {{ include "monitoring.name" (list . "alerts") | quote }}}
  {{- if not $own.persistence.enabled }}
        - name: data
          emptyDir: {}
  {{- else }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $own.persistence.size }}}
  {{- end }}
{{- end }}
