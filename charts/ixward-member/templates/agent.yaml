{{- $v := .Values }}
{{- $host := eq $v.network.mode "host" }}
{{- $taps := hasKey $v.filter.audit "interface" }}
{{- $files := dict "agent.yaml" (include "ixward-member.config" .) }}
{{- range $role := list "exchange" "partner" }}
{{- with (get $v $role).ca }}
{{- $_ := set $files (printf "%s-ca.crt" $role) . }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ixward-member.metadata" . | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
  {{- /* Not among the files whose change replaces the pod: the agent reads it again. */}}
  import-policy.yaml: |
    {{- toYaml $v.importPolicy | nindent 4 }}
---
# A StatefulSet, because two agents with one key and instance would displace each other.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "ixward-member.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "ixward-member.name" . }}
  replicas: 1
  # Otherwise a pod that never became ready would block the rollback that mends it.
  podManagementPolicy: Parallel
  updateStrategy: {type: {{ include "ixward-member.updateStrategy" . }}}
  selector:
    matchLabels:
      {{- include "ixward-member.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ixward-member.labels" . | nindent 8 }}
        {{- include "ixward-member.port" . | nindent 8 }}
      annotations:
        ixward.io/configuration: {{ toYaml $files | sha256sum | quote }}
        {{- if not $host }}
        k8s.v1.cni.cncf.io/networks: {{ quote $v.network.attachment }}
        {{- end }}
    spec:
      {{- if $host }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # For the agent to tell the route servers that it will be back. Killed before that, it loses its routes.
      terminationGracePeriodSeconds: 30
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "ixward-member.port" . | nindent 20 }}
      securityContext:
        {{- /* An added capability would not reach a process that is not root. */}}
        runAsNonRoot: {{ not $taps }}
        runAsUser: {{ $taps | ternary 0 65532 }}
        runAsGroup: 65532
        fsGroup: 65532
        # The last pod may have written the volume as the other user.
        fsGroupChangePolicy: Always
        seccompProfile: {type: RuntimeDefault}
        {{- if not $host }}
        # An added capability would not reach a process that is not root.
        sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "179"}]
        {{- end }}
      {{- with $v.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with $v.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with $v.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      containers:
        - name: agent
          image: {{ printf "%s/ixward-agent:%s" (trimSuffix "/" $v.image.registry) ($v.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $v.image.pullPolicy }}
          args: [--config, /etc/ixward/agent.yaml]
          ports:
            - {name: monitoring, containerPort: {{ int $v.monitoring.port }}}
          # Ready means synchronised with the route servers.
          readinessProbe:
            grpc: {port: {{ int $v.monitoring.port }}}
            periodSeconds: 3
            timeoutSeconds: 3
          # Not its health: an agent that has lost the route servers is what keeps the router's routes.
          livenessProbe:
            tcpSocket: {port: monitoring}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson $v.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]{{ if $taps }}, add: [NET_RAW]{{ end }}}
          volumeMounts:
            - {name: config, mountPath: /etc/ixward, readOnly: true}
            - {name: state, mountPath: /var/lib/ixward}
            - {name: run, mountPath: /run/ixward}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: {{ include "ixward-member.name" . }}}
              - secret:
                  name: {{ quote $v.keySecret }}
                  items: [{key: port.key, path: port.key}]
              {{- range $file, $sessions := dict "password" $v.bgp.neighbours "classic-password" $v.shadow.classicServers }}
              {{- range $index, $session := $sessions }}
              {{- with .passwordSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: password, path: {{ $file }}-{{ $index }}}]
              {{- end }}
              {{- end }}
              {{- end }}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
  {{- if not $v.persistence.enabled }}
        - name: state
          emptyDir: {}
  {{- else }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $v.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $v.persistence.size }}}
  {{- end }}
