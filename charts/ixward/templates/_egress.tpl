{{/* The narrowest NetworkPolicy rule that lets a pod reach "host:port". A policy cannot name a host. */}}
{{- define "ixward.egress" -}}
{{- $port := splitList ":" . | last -}}
{{- $host := trimSuffix (print ":" $port) . | trimAll "[]" | lower -}}
{{- if regexMatch "^([^.]+[.]){2,3}svc([.]|$)" $host -}}
{{- /* The policy sees the pod's port, which a Service may have made another. */ -}}
to:
  - namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ regexReplaceAll "^(?:[^.]+[.]){1,2}([^.]+)[.]svc([.].*)?$" $host "${1}" | quote }}}
{{- else -}}
ports: [{port: {{ atoi $port }}}]
{{- if regexMatch "^[0-9.]+$|:" $host }}
to:
  - ipBlock: {cidr: {{ printf "%s/%d" $host (contains ":" $host | ternary 128 32) | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{/* The same for a URL. */}}
{{- define "ixward.egressToURL" -}}
{{- $url := urlParse . }}
{{- $port := regexMatch ":[0-9]+$" $url.host | ternary "" (eq $url.scheme "https" | ternary ":443" ":80") }}
{{- include "ixward.egress" (print $url.host $port) }}
{{- end }}
