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
  {{- include "ixward.resourceSpec" $server | nindent 2 }}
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
  {{- include "ixward.storage" $v.routeServer.persistence | trim | nindent 2 }}
