{{- $v := .Values }}
{{- $registry := list . "registry" }}
{{- $files := dict "registry.yaml" (tpl (.Files.Get "files/registry.yaml") .) }}
{{- if and (eq $v.role "exchange") $v.partner.ca }}
{{- $_ := set $files "peer-ca.crt" $v.partner.ca }}
{{- end }}
{{- with $v.oidc.ca }}
{{- $_ := set $files "oidc-ca.crt" . }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ixward.metadata" $registry | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "ixward.metadata" $registry | nindent 2 }}
spec:
  selector:
    {{- include "ixward.selector" $registry | nindent 4 }}
  ports:
    - {name: grpc, port: 8443, targetPort: grpc}
---
{{ include "ixward.deployment" (append $registry (toYaml $files)) }}
      containers:
        - name: registry
          image: {{ include "ixward.image" $registry }}
          args: [--config, /etc/ixward/config/registry.yaml]
          env:
            - name: IXWARD_DATABASE_URL
              {{- with $v.postgresql.externalSecret }}
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: uri}
              {{- else }}
              value: postgres://ixward@ixward-postgresql.{{ .Release.Namespace }}.svc:5432/ixward?sslmode=disable
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: {{ $v.postgresql.passwordSecret | default "ixward-postgresql" | quote }}, key: password}
              {{- end }}
          ports:
            - {name: grpc, containerPort: 8443}
            - {name: monitoring, containerPort: 9179}
          # It may have to wait for the database, and to migrate it.
          startupProbe:
            tcpSocket: {port: monitoring}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            grpc: {port: 9179}
            periodSeconds: 3
            timeoutSeconds: 3
          # Not its health: a restart would not bring the database back.
          livenessProbe:
            tcpSocket: {port: monitoring}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- include "ixward.linger" 5 | nindent 10 }}
          {{- include "ixward.container" $registry | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ixward/config, readOnly: true}
            - {name: keys, mountPath: /etc/ixward/keys, readOnly: true}
            - {name: internal, mountPath: /etc/ixward/internal, readOnly: true}
            {{- if $v.postgresql.externalSecret }}
            - {name: database, mountPath: /etc/ixward/database, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: ixward-registry}
        - name: keys
          projected:
            defaultMode: 0440
            sources:
              - secret:
                  name: {{ quote $v.rootKey.secret }}
                  items: [{key: root.key, path: root.key}]
              {{- range $index, $secret := $v.rootKey.previousSecrets }}
              - secret:
                  name: {{ quote $secret }}
                  items: [{key: root.key, path: previous-{{ $index }}.key}]
              {{- end }}
        - name: internal
          secret: {secretName: ixward-registry-tls, defaultMode: 0440}
        {{- with $v.postgresql.externalSecret }}
        - name: database
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
