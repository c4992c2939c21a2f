{{- /* What values.schema.json cannot say, or cannot say clearly. */}}
{{- $v := .Values }}
{{- $missing := list }}
{{- range list "exchange.rootKey" "exchange.registry" "partner.rootKey" "partner.registry" "image.registry" "bgp.addresses" "bgp.neighbours" }}
{{- $path := splitList "." . }}
{{- if not (get (get $v (first $path)) (last $path)) }}{{ $missing = append $missing . }}{{ end }}
{{- end }}
{{- if not $v.keySecret }}{{ $missing = append $missing "keySecret" }}{{ end }}
{{- if $missing }}
{{- fail (printf "these values are required: %s" (join ", " $missing)) }}
{{- end }}

{{- if eq $v.exchange.rootKey $v.partner.rootKey }}
{{- fail "exchange.rootKey and partner.rootKey are the same: one operator would see both shares of your policy" }}
{{- end }}
{{- if eq $v.network.mode "host" }}
{{- if not $v.nodeSelector }}
{{- fail "network.mode host needs a nodeSelector for the node that has bgp.addresses" }}
{{- end }}
{{- if lt (include "ixward-member.bgpPort" . | int) 1024 }}
{{- fail "with network.mode host, only root may listen below port 1024: leave bgp.port, and let the agent dial the router" }}
{{- end }}
{{- else if not $v.network.attachment }}
{{- fail "network.mode multus needs network.attachment: the NetworkAttachmentDefinition that leads to the router" }}
{{- end }}
{{- range $v.shadow.classicServers }}
{{- if or (hasKey . "role") (hasKey . "gracefulRestart") }}
{{- fail "shadow.classicServers take no role or gracefulRestart: towards them the agent is a client that only listens" }}
{{- end }}
{{- end }}
{{- if not (or $v.bgp.routerID (regexMatch "(^| )[0-9.]+( |$)" (join " " $v.bgp.addresses))) }}
{{- fail "set bgp.routerID: bgp.addresses has no IPv4 address to take it from" }}
{{- end }}
{{- if not $v.filter.attestation.measurements }}
{{- if or $v.filter.attestation $v.filter.audit.interface }}
{{- fail "filter.attestation.measurements is empty, so the agent would trust no filter: list the enclave builds that you accept" }}
{{- end }}
{{- range $v.bgp.neighbours }}
{{- if .flowspec }}
{{- fail (printf "the neighbour %s has flowspec: true, which needs filter.attestation to carry its flows out" .address) }}
{{- end }}
{{- end }}
{{- end }}
