{{- $v := .Values }}
{{- $host := eq $v.network.mode "host" }}
{{- $taps := hasKey $v.filter.audit "interface" }}
{{- $files := dict "agent.yaml" (include "ixward-member.config" .) }}
{{- include "ixward-member.addCAs" (list $v $files) }}
{{- $client := not (empty $v.splitBox.prefixes) }}
{{- $nodeSelector := deepCopy $v.nodeSelector }}
{{- if $client }}
{{- $_ := set $files "splitbox.yaml" (include "ixward-member.clientConfig" .) }}
{{- if or $v.splitBox.outside.sriov $v.splitBox.inside.sriov }}
{{- $_ := merge $nodeSelector (dict "feature.node.kubernetes.io/network-sriov.configured" "true") }}
{{- end }}
{{- end }}
{{- /* An added capability would not reach a process that is not root, and only the agent's own user may use its socket. */}}
{{- $root := or $taps $client -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ixward-member.metadata" (list . "agent") | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
  {{- /* Not among the files whose change replaces the pod: the programs read these again. */}}
  import-policy.yaml: |
    {{- toYaml $v.importPolicy | nindent 4 }}
  {{- if and $client $v.splitBox.rules }}
  splitbox-rules.yaml: {{ toJson $v.splitBox.rules }}
  {{- end }}
---
# A StatefulSet, because two agents with one key and instance would displace each other.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "ixward-member.metadata" (list . "agent") | nindent 2 }}
spec:
  serviceName: {{ include "ixward-member.name" . }}
  replicas: 1
  # Otherwise a pod that never became ready would block the rollback that mends it.
  podManagementPolicy: Parallel
  updateStrategy: {type: {{ include "ixward-member.updateStrategy" . }}}
  selector:
    matchLabels:
      {{- include "ixward-member.labels" (list . "agent") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ixward-member.labels" (list . "agent") | nindent 8 }}
        {{- include "ixward-member.port" . | nindent 8 }}
      annotations:
        ixward.io/configuration: {{ toYaml $files | sha256sum | quote }}
        {{- if $client }}
        kubectl.kubernetes.io/default-container: agent
        {{- end }}
        {{- if not $host }}
        k8s.v1.cni.cncf.io/networks: {{ quote $v.network.attachment }}
        {{- end }}
    spec:
      {{- if $host }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- include "ixward-member.pod" $v | nindent 6 }}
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
        runAsNonRoot: {{ not $root }}
        runAsUser: {{ $root | ternary 0 65532 }}
        runAsGroup: 65532
        fsGroup: 65532
        # The last pod may have written the volume as the other user.
        fsGroupChangePolicy: Always
        seccompProfile: {type: RuntimeDefault}
        {{- if not $host }}
        # An added capability would not reach a process that is not root.
        sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "179"}]
        {{- end }}
      {{- with $nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      containers:
        - name: agent
          {{- include "ixward-member.image" (list . "agent") | nindent 10 }}
          args: [--config, /etc/ixward/agent.yaml]
          {{- /* Ready means synchronised with the route servers. */}}
          {{- include "ixward-member.probes" (list "monitoring" $v.monitoring.port) | nindent 10 }}
          resources: {{ toJson $v.resources }}
          {{- include "ixward-member.confined" ($taps | ternary (list "NET_RAW") list) | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ixward, readOnly: true}
            - {name: state, mountPath: /var/lib/ixward}
            - {name: run, mountPath: /run/ixward}
            {{- if $v.surelink.socketFolder }}
            - {name: surelink, mountPath: /run/ixward-surelink, readOnly: true}
            {{- end }}
        {{- if $client }}
        {{- include "ixward-member.client" . | nindent 8 }}
        {{- end }}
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
        {{- with $v.surelink.socketFolder }}
        - name: surelink
          hostPath: {path: {{ quote . }}, type: Directory}
        {{- end }}
  {{- if not $v.persistence.enabled }}
        - name: state
          emptyDir: {}
  {{- else }}
  {{- include "ixward-member.claim" $v.persistence | nindent 2 }}
  {{- end }}
