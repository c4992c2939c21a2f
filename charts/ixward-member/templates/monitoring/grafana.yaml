{{- /* `make generate` copies this from charts/ixward. Edit it there. */ -}}
{{- $m := .Values.monitoring }}
{{- $own := $m.grafana }}
{{- if $own.enabled }}
{{- if eq $m.prometheus.enabled (not (empty $own.prometheusURL)) }}
{{- fail "Grafana needs one source: set either monitoring.prometheus.enabled or monitoring.grafana.prometheusURL" }}
{{- end }}
{{- $grafana := list . "grafana" }}
{{- $name := include "monitoring.name" $grafana }}
{{- $labels := include "monitoring.labels" $grafana }}
{{- $metadata := include "monitoring.metadata" $grafana | nindent 2 }}
{{- $url := $own.prometheusURL | default (printf "http://%s.%s.svc:9090" (include "monitoring.name" (list . "prometheus")) .Release.Namespace) }}
{{- if not $own.passwordSecret }}
apiVersion: v1
kind: Secret
metadata: {{- $metadata }}
data:
  password: {{ lookup "v1" "Secret" .Release.Namespace $name | dig "data" "password" (randAlphaNum 32 | b64enc) | quote }}
---
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- $metadata }}
data:
  datasources.yaml: |
    apiVersion: 1
    datasources:
      - name: Prometheus
        uid: prometheus
        type: prometheus
        access: proxy
        url: {{ quote $url }}
        isDefault: true
        jsonData: {timeInterval: {{ $m.interval }}}
  dashboards.yaml: |
    apiVersion: 1
    providers:
      - {name: ixward, type: file, options: {path: /etc/dashboards}}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata }}
spec:
  selector: {{ $labels }}
  ports:
    - {name: web, port: 3000, targetPort: web}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata }}
spec:
  replicas: 1
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
      annotations:
        ixward.io/configuration: {{ print $url $m.interval | sha256sum | quote }}
    spec:
      {{- include "monitoring.pod" $grafana | nindent 6 }}
          env:
            - name: GF_SECURITY_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ $own.passwordSecret | default $name | quote }}, key: password}
            - {name: GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH, value: /etc/dashboards/{{ .Chart.Name }}-overview.json}
            - {name: GF_AUTH_ANONYMOUS_ENABLED, value: "false"}
            - {name: GF_USERS_ALLOW_SIGN_UP, value: "false"}
            # The rest would each reach a third party.
            - {name: GF_ANALYTICS_REPORTING_ENABLED, value: "false"}
            - {name: GF_ANALYTICS_CHECK_FOR_UPDATES, value: "false"}
            - {name: GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES, value: "false"}
            - {name: GF_NEWS_NEWS_FEED_ENABLED, value: "false"}
            - {name: GF_PLUGINS_PREINSTALL_DISABLED, value: "true"}
            - {name: GF_SECURITY_DISABLE_GRAVATAR, value: "true"}
            - {name: GF_SNAPSHOTS_EXTERNAL_ENABLED, value: "false"}
          ports:
            - {name: web, containerPort: 3000}
          readinessProbe:
            httpGet: {path: /api/health, port: web}
          livenessProbe:
            httpGet: {path: /api/health, port: web}
            initialDelaySeconds: 60
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: provisioning, mountPath: /etc/grafana/provisioning, readOnly: true}
            - {name: dashboards, mountPath: /etc/dashboards, readOnly: true}
            - {name: data, mountPath: /var/lib/grafana}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: provisioning
          configMap:
            name: {{ quote $name }}
            items:
              - {key: datasources.yaml, path: datasources/ixward.yaml}
              - {key: dashboards.yaml, path: dashboards/ixward.yaml}
        - name: dashboards
          configMap: {name: {{ include "monitoring.name" (list . "dashboards") | quote }}}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
{{- end }}
