{{- $envoy := list . "envoy" }}
{{- $config := tpl (.Files.Get "files/envoy.yaml") . }}
{{- $pair := dict "certificate_chain" "tls.crt" "private_key" "tls.key" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ixward.metadata" $envoy | nindent 2 }}
data:
  envoy.yaml: |
    {{- trim $config | nindent 4 }}
  public.yaml: |
    {{- include "ixward.sdsFile" (list "public" "tls_certificate" "public" $pair) | nindent 4 }}
  {{- if .Values.portal.endpoint }}
  portal.yaml: |
    {{- include "ixward.sdsFile" (list "portal" "tls_certificate" "portal" $pair) | nindent 4 }}
  {{- end }}
  internal.yaml: |
    {{- include "ixward.sdsFile" (list "internal" "tls_certificate" "internal" $pair) | nindent 4 }}
  internal-ca.yaml: |
    {{- include "ixward.sdsFile" (list "internal-ca" "validation_context" "internal" (dict "trusted_ca" "ca.crt")) | nindent 4 }}
---
{{- with .Values.envoy.service }}
apiVersion: v1
kind: Service
metadata:
  {{- include "ixward.metadata" $envoy | nindent 2 }}
  {{- with .annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .type }}
  ipFamilyPolicy: PreferDualStack
  {{- if ne .type "ClusterIP" }}
  externalTrafficPolicy: {{ .externalTrafficPolicy }}
  {{- end }}
  {{- with .loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector:
    {{- include "ixward.selector" $envoy | nindent 4 }}
  ports:
    - name: tls
      port: {{ int .port }}
      targetPort: tls
      {{- with .nodePort }}
      nodePort: {{ int . }}
      {{- end }}
{{- end }}
---
{{ include "ixward.deployment" (append $envoy $config) }}
      terminationGracePeriodSeconds: 45
      containers:
        - name: envoy
          image: {{ quote .Values.envoy.image }}
          command:
            - envoy
            - --config-path
            - /etc/ixward/config/envoy.yaml
            - --concurrency
            - {{ int .Values.envoy.workers | quote }}
            - --disable-hot-restart
          ports:
            - {name: tls, containerPort: 8443}
            - {name: monitoring, containerPort: 9179}
          startupProbe:
            httpGet: {path: /ready, port: monitoring}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /ready, port: monitoring}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /ready, port: monitoring}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- /* An agent whose sessions end must get through again within seconds, or its routes are withdrawn. So they
          end only once even a slow load balancer leads to the other pods. */}}
          {{- include "ixward.linger" 30 | nindent 10 }}
          {{- include "ixward.container" $envoy | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ixward/config, readOnly: true}
            - {name: public, mountPath: /etc/ixward/public, readOnly: true}
            {{- if .Values.portal.endpoint }}
            - {name: portal, mountPath: /etc/ixward/portal, readOnly: true}
            {{- end }}
            - {name: internal, mountPath: /etc/ixward/internal, readOnly: true}
            - {name: run, mountPath: /run/ixward}
      volumes:
        - name: config
          configMap: {name: ixward-envoy}
        - name: public
          secret: {secretName: {{ quote .Values.certificates.public.secret }}, defaultMode: 0440}
        {{- if .Values.portal.endpoint }}
        - name: portal
          secret: {secretName: {{ quote .Values.certificates.portal.secret }}, defaultMode: 0440}
        {{- end }}
        - name: internal
          secret: {secretName: ixward-envoy-tls, defaultMode: 0440}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
