{{- $v := .Values }}
{{- $server := list . "route-server" -}}
apiVersion: ixward.io/v1alpha1
kind: RouteServer
metadata:
  {{- include "ixward.metadata" $server | nindent 2 }}
spec:
  side: {{ eq $v.role "exchange" | ternary "A" "B" }}
  pairs: {{ int $v.routeServer.pairs }}
  endpoint: {{ quote $v.routeServer.endpoint }}
  {{- range $role := list "exchange" "partner" }}
  {{- $operator := get $v $role }}
  {{ $role }}:
    rootKey: {{ quote $operator.rootKey }}
    registry: {{ quote $operator.registry }}
    {{- with $operator.ca }}
    ca: {{ quote . }}
    {{- end }}
  {{- end }}
  image: {{ include "ixward.image" $server }}
  imagePullPolicy: {{ $v.image.pullPolicy }}
  {{- with $v.image.pullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  staleTime: {{ quote $v.routeServer.staleTime }}
  restartGrace: {{ quote $v.routeServer.restartGrace }}
  maxBacklog: {{ quote $v.routeServer.maxBacklog }}
  {{- with $v.routeServer.filters }}
  filters: {{ toJson . }}
  {{- end }}
  {{- if $v.routeServer.rpki.caches }}
  rpki: {{ toJson $v.routeServer.rpki }}
  {{- end }}
  {{- with $v.routeServer.selection }}
  selection: {{ toJson . }}
  {{- end }}
  resources: {{ toJson $v.routeServer.resources }}
  scheduling: {{ toJson $v.routeServer.scheduling }}
  {{- if $v.routeServer.persistence.enabled }}
  storage:
    size: {{ quote $v.routeServer.persistence.size }}
    {{- with $v.routeServer.persistence.storageClass }}
    storageClassName: {{ quote . }}
    {{- end }}
  {{- end }}
