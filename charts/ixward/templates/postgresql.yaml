{{- $own := .Values.postgresql }}
{{- if not $own.externalSecret }}
{{- $postgresql := list . "postgresql" }}
{{- $metadata := include "ixward.metadata" $postgresql | nindent 2 }}
{{- $files := (.Files.Glob "files/postgresql/*").AsConfig }}
{{- if not $own.passwordSecret }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace "ixward-postgresql" }}
apiVersion: v1
kind: Secret
metadata: {{- $metadata }}
  annotations:
    helm.sh/resource-policy: keep
data:
  password: {{ dig "data" "password" (randAlphaNum 32 | b64enc) $existing | quote }}
---
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- $metadata }}
data:
  {{- $files | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata }}
spec:
  selector:
    {{- include "ixward.selector" $postgresql | nindent 4 }}
  ports:
    - {name: postgresql, port: 5432, targetPort: postgresql}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- $metadata }}
spec:
  serviceName: ixward-postgresql
  replicas: 1
  # Otherwise a pod that never became ready would block the rollback that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "ixward.selector" $postgresql | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ixward.labels" $postgresql | nindent 8 }}
      annotations:
        ixward.io/configuration: {{ sha256sum $files | quote }}
        kubectl.kubernetes.io/default-container: postgresql
    spec:
      {{- include "ixward.pod" $postgresql | nindent 6 }}
      terminationGracePeriodSeconds: 120
      initContainers:
        - name: prepare
          command: [sh, /etc/ixward/prepare.sh]
          {{- include "ixward.postgresql" . | nindent 10 }}
            - name: IXWARD_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ $own.passwordSecret | default "ixward-postgresql" | quote }}, key: password}
      containers:
        - name: postgresql
          command: [postgres, -c, config_file=/etc/ixward/postgresql.conf]
          ports:
            - {name: postgresql, containerPort: 5432}
          # There is no liveness probe: PostgreSQL restarts its own processes, and a recovery may take long.
          readinessProbe:
            exec:
              command: [pg_isready, --username=ixward]
            periodSeconds: 3
            timeoutSeconds: 5
          # On SIGTERM it would wait for the registry to hang up.
          lifecycle:
            preStop:
              exec:
                command: [pg_ctl, stop, --mode=fast, --no-wait]
          {{- include "ixward.postgresql" . | nindent 10 }}
      volumes:
        - name: config
          configMap: {name: ixward-postgresql}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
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

{{- /* What both containers share. It ends with the list of variables. */}}
{{- define "ixward.postgresql" -}}
image: {{ quote .Values.postgresql.image }}
{{ include "ixward.container" (list . "postgresql") }}
volumeMounts:
  - {name: data, mountPath: /var/lib/postgresql}
  - {name: config, mountPath: /etc/ixward, readOnly: true}
  - {name: run, mountPath: /run/postgresql}
env:
  - {name: PGDATA, value: /var/lib/postgresql/ixward}
  - {name: PGHOST, value: /run/postgresql}
{{- end }}
