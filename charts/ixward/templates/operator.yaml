{{- $operator := list . "operator" }}
{{- $config := tpl (.Files.Get "files/operator.yaml") . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ixward.metadata" $operator | nindent 2 }}
data:
  operator.yaml: |
    {{- trim $config | nindent 4 }}
---
{{ include "ixward.deployment" (append $operator $config) }}
      serviceAccountName: ixward-operator
      containers:
        - name: operator
          image: {{ include "ixward.image" $operator }}
          args: [--config, /etc/ixward/config/operator.yaml]
          ports:
            - {name: monitoring, containerPort: 9179}
          readinessProbe:
            httpGet: {path: /healthz, port: monitoring}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: monitoring}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- include "ixward.container" $operator | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ixward/config, readOnly: true}
            - {name: internal, mountPath: /etc/ixward/internal, readOnly: true}
      volumes:
        - name: config
          configMap: {name: ixward-operator}
        - name: internal
          secret: {secretName: ixward-operator-tls, defaultMode: 0440}
