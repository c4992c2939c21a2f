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

{{- $box := $v.splitBox }}
{{- if $box.prefixes }}
{{- range $name := list "outside" "inside" }}
{{- $side := get $box $name }}
{{- if or (eq (empty $side.interface) (empty $side.sriov)) (not $side.addresses) }}
{{- fail (printf "splitBox.%s needs addresses, and either an interface or an sriov pool" $name) }}
{{- end }}
{{- end }}
{{- if and $box.outside.interface (eq (toString $box.outside.interface) (toString $box.inside.interface)) }}
{{- fail "splitBox.outside and splitBox.inside need an interface each" }}
{{- end }}
{{- else if or $box.rules $box.outside $box.inside }}
{{- fail "splitBox.prefixes is empty, so the firewall would guard nothing: list the prefixes, or remove the rest of splitBox" }}
{{- end }}

{{- $surelink := $v.surelink }}
{{- if or $box.prefixes $surelink.endpoints }}
{{- if not $v.persistence.enabled }}
{{- fail "splitBox and surelink need persistence.enabled: a new pod that had lost their state would not protect the traffic" }}
{{- end }}
{{- if eq (int $v.instance) 1 }}
{{- fail "a port has one SplitBox client and one tunnel: leave splitBox and surelink to the release with instance 0" }}
{{- end }}
{{- end }}
{{- if $surelink.socketFolder }}
{{- if not $surelink.endpoints }}
{{- fail "surelink.socketFolder needs surelink.endpoints, or there is no tunnel" }}
{{- end }}
{{- if or (not $v.nodeSelector) $surelink.nodeSelector }}
{{- fail "surelink.socketFolder needs both pods on one node: select it with nodeSelector, and leave surelink.nodeSelector empty" }}
{{- end }}
{{- end }}
{{- if $surelink.endpoints }}
{{- if and (eq $v.network.mode "multus") (not $surelink.attachment) }}
{{- fail "network.mode multus needs surelink.attachment: the NetworkAttachmentDefinitions that have the endpoints' addresses" }}
{{- end }}
{{- if and (eq $v.network.mode "host") (not $surelink.guardedAtBoot) }}
{{- fail "with network.mode host, a rebooted node would forward the links' traffic in clear until the tunnel starts: use multus, or guard the node as docs/packet-services.md shows and set surelink.guardedAtBoot" }}
{{- end }}
{{- $peers := list }}
{{- range $surelink.links }}
{{- $asn := (include "ixward-member.member" .peer | fromJson).asn | int64 }}
{{- if has $asn $peers }}
{{- fail (printf "surelink.links names AS%d twice" $asn) }}
{{- end }}
{{- $peers = append $peers $asn }}
{{- end }}
{{- else if $surelink.links }}
{{- fail "surelink.links needs surelink.endpoints, or there is no tunnel" }}
{{- else if lookup "apps/v1" "StatefulSet" .Release.Namespace (printf "%s-surelink" .Release.Name) }}
{{- range (lookup "ixward.io/v1alpha1" "Surelink" .Release.Namespace "").items }}
{{- if eq .spec.release $.Release.Name }}
{{- fail (printf "the Surelink %s needs the tunnel to take it down: remove the links first, and surelink.endpoints in a later upgrade" .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
