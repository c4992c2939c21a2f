{{- $v := .Values }}
{{- if $v.surelink.endpoints }}
{{- $surelink := list . "surelink" }}
{{- $multus := eq $v.network.mode "multus" }}
{{- $port := int $v.surelink.monitoringPort }}
{{- $files := dict "surelink.yaml" (include "ixward-member.tunnelConfig" .) "operator.yaml" (include "ixward-member.operatorConfig" .) }}
{{- include "ixward-member.addCAs" (list $v $files) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "ixward-member.metadata" $surelink | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
{{- if $multus }}
{{- $off := dict "net.ipv4.ip_forward" "0" "net.ipv6.conf.all.forwarding" "0" }}
{{- $plugins := list (dict "type" "loopback") (dict "type" "tuning" "sysctl" $off) }}
---
# A new pod inherits the node's forwarding. This turns it off before the pod has an interface towards the routers, and the
# tunnel turns it on once its links are protected. `tuning` runs only after another plugin.
apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata:
  {{- include "ixward-member.metadata" $surelink | nindent 2 }}
spec:
  config: {{ dict "cniVersion" "0.3.1" "name" "ixward-no-forwarding" "plugins" $plugins | toJson | squote }}
{{- end }}
---
# A StatefulSet, because two tunnels would want the same device and ports.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "ixward-member.metadata" $surelink | nindent 2 }}
spec:
  serviceName: {{ .Release.Name }}-surelink
  replicas: 1
  # Otherwise a pod that never became ready would block the rollback that mends it.
  podManagementPolicy: Parallel
  updateStrategy: {type: {{ $v.updateStrategy | default "RollingUpdate" }}}
  selector:
    matchLabels:
      {{- include "ixward-member.labels" $surelink | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ixward-member.labels" $surelink | nindent 8 }}
      annotations:
        ixward.io/configuration: {{ toYaml $files | sha256sum | quote }}
        kubectl.kubernetes.io/default-container: tunnel
        {{- if $multus }}
        k8s.v1.cni.cncf.io/networks: {{ include "ixward-member.tunnelNetworks" . | quote }}
        {{- end }}
    spec:
      {{- if eq $v.network.mode "host" }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      serviceAccountName: {{ .Release.Name }}-surelink
      {{- include "ixward-member.pod" $v | nindent 6 }}
      {{- with $v.surelink.nodeSelector | default $v.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      securityContext:
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tunnel
          {{- include "ixward-member.image" $surelink | nindent 10 }}
          args: [tunnel, --config, /etc/ixward/surelink.yaml]
          {{- include "ixward-member.probes" (list "tunnel" $port) | nindent 10 }}
          resources: {{ toJson $v.surelink.resources }}
          {{- include "ixward-member.confined" (list "NET_ADMIN") | nindent 10 }}
            runAsUser: 0
          volumeMounts:
            - {name: config, mountPath: /etc/ixward, readOnly: true}
            - {name: state, mountPath: /var/lib/ixward}
            - {name: run, mountPath: /run/ixward}
            - {name: tun, mountPath: /dev/net/tun}
            {{- if $multus }}
            - {name: sysctls, mountPath: /host/proc/sys/net}
            {{- end }}
        - name: monitor
          {{- include "ixward-member.image" $surelink | nindent 10 }}
          args: [monitor, --config, /etc/ixward/surelink.yaml]
          {{- include "ixward-member.probes" (list "monitor" (add $port 1)) | nindent 10 }}
          resources: {{ toJson $v.surelink.sidecarResources }}
          {{- include "ixward-member.confined" list | nindent 10 }}
          volumeMounts:
            {{- /* It needs the port key only to share history with the registries. */}}
            - {name: {{ empty (dig "monitor" "share" "" $v.surelink.settings) | ternary "public" "config" }}, mountPath: /etc/ixward, readOnly: true}
            - {name: run, mountPath: /run/ixward}
        - {{- include "ixward-member.operator" (list . "member") | nindent 10 }}
            - {name: run, mountPath: /run/ixward}
          ports:
            - {name: operator, containerPort: {{ add $port 2 }}}
          livenessProbe:
            httpGet: {path: /healthz, port: operator}
            timeoutSeconds: 5
            failureThreshold: 6
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: {{ .Release.Name }}-surelink}
              - secret:
                  name: {{ quote $v.keySecret }}
                  items: [{key: port.key, path: port.key}]
        {{- include "ixward-member.operatorVolumes" . | nindent 8 }}
        - name: run
          {{- with $v.surelink.socketFolder }}
          hostPath: {path: {{ quote . }}, type: Directory}
          {{- else }}
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
          {{- end }}
        - name: tun
          hostPath: {path: /dev/net/tun, type: CharDevice}
        {{- if $multus }}
        # It shows the pod's own settings, and not the node's. The container's /proc/sys cannot be written.
        - name: sysctls
          hostPath: {path: /proc/sys/net, type: Directory}
        {{- end }}
  {{- include "ixward-member.claim" $v.persistence | nindent 2 }}
{{- end }}
