{{- /* What values.schema.json cannot say, or cannot say clearly. */}}
{{- $v := .Values }}
{{- $required := dict
  "role" $v.role
  "routeServerASN" $v.routeServerASN
  "routeServer.endpoint" $v.routeServer.endpoint
  "image.registry" $v.image.registry
  "exchange.rootKey" $v.exchange.rootKey
  "exchange.registry" $v.exchange.registry
  "partner.rootKey" $v.partner.rootKey
  "partner.registry" $v.partner.registry
}}
{{- $missing := list }}
{{- range $name, $value := $required }}
{{- if not $value }}{{ $missing = append $missing $name }}{{ end }}
{{- end }}
{{- if $missing }}
{{- fail (printf "these values are required: %s" (join ", " $missing)) }}
{{- end }}

{{- range $name, $endpoint := dict "exchange.registry" $v.exchange.registry "partner.registry" $v.partner.registry "routeServer.endpoint" $v.routeServer.endpoint "filterFleet.endpoint" $v.filterFleet.endpoint "splitBox.endpoint" $v.splitBox.endpoint "portal.endpoint" $v.portal.endpoint }}
{{- if and $endpoint (not (regexMatch "^([a-z0-9][-a-z0-9]*[.])*[a-z][-a-z0-9]*:[1-9][0-9]{0,4}$" $endpoint)) }}
{{- fail (printf "%s must be a DNS name in lower case and a port, such as host.example.net:443, not %q" $name $endpoint) }}
{{- end }}
{{- end }}
{{- range $role := list "exchange" "partner" }}
{{- if contains "PRIVATE KEY" (get $v $role).ca }}
{{- fail (printf "%s.ca holds a private key: give only the certificate" $role) }}
{{- end }}
{{- end }}
{{- if eq $v.exchange.rootKey $v.partner.rootKey }}
{{- fail "exchange.rootKey and partner.rootKey are the same: one operator would control both route servers" }}
{{- end }}
{{- $hosts := list }}
{{- range list $v.exchange.registry $v.partner.registry $v.routeServer.endpoint }}
{{- $hosts = append $hosts (include "ixward.host" .) }}
{{- end }}
{{- if eq $v.exchange.registry $v.partner.registry }}
{{- fail "exchange.registry and partner.registry are the same: each operator must run its own" }}
{{- end }}
{{- if has (last $hosts) (initial $hosts) }}
{{- fail "routeServer.endpoint has the host of a registry: Envoy tells them apart by name, so it needs its own" }}
{{- end }}
{{- range initial $hosts }}
{{- if eq (regexReplaceAll "^pair-[0-9]+[.]" . "") (last $hosts) }}
{{- fail (printf "a registry may not be called %s: the names pair-N under routeServer.endpoint lead to the route servers" .) }}
{{- end }}
{{- end }}
{{- $fleet := $v.filterFleet }}
{{- if and (eq $v.role "partner") (or $fleet.endpoint $fleet.slots) }}
{{- fail "filterFleet is for the exchange: the directory takes a fleet from it alone" }}
{{- end }}
{{- if and $fleet.slots (not (and $fleet.endpoint $fleet.enclave $fleet.port)) }}
{{- fail "filterFleet.slots needs filterFleet.endpoint, filterFleet.enclave and filterFleet.port" }}
{{- end }}
{{- $box := $v.splitBox }}
{{- $part := include "ixward.splitBoxRole" . }}
{{- if and $box.role (ne $box.role $part) }}
{{- fail (printf "the %s may have splitBox.role %s alone: with both roles, one operator could work out members' rules" $v.role $part) }}
{{- end }}
{{- if and $box.slots (not (and $box.endpoint $box.port)) }}
{{- fail "splitBox.slots needs splitBox.endpoint and splitBox.port" }}
{{- end }}
{{- if and (eq $part "processor") (eq (len $box.slots) 1) }}
{{- fail "a member needs at least two processors, so give splitBox.slots at least two" }}
{{- end }}
{{- range $name, $endpoint := dict "filterFleet" $fleet.endpoint "splitBox" $box.endpoint }}
{{- with include "ixward.host" $endpoint }}
{{- $own := . }}
{{- range $hosts }}
{{- if eq (regexReplaceAll "^slot-[0-9]+[.]" . "") (regexReplaceAll "^(pair|slot)-[0-9]+[.]" $own "") }}
{{- fail (printf "%s.endpoint clashes with %s: Envoy tells them apart by name, so it needs its own" $name .) }}
{{- end }}
{{- end }}
{{- $hosts = append $hosts $own }}
{{- end }}
{{- end }}
{{- with include "ixward.host" $v.portal.endpoint }}
{{- if has (regexReplaceAll "^(pair|slot)-[0-9]+[.]" . "") $hosts }}
{{- fail "portal.endpoint has the host of another endpoint: Envoy tells them apart by name, so it needs its own" }}
{{- end }}
{{- if not $v.oidc.issuer }}
{{- fail "portal.endpoint needs oidc.issuer, or nobody can sign in" }}
{{- end }}
{{- if and (eq $v.certificates.portal.secret $v.certificates.public.secret) (or $v.certificates.portal.issuerRef $v.certificates.public.issuerRef) }}
{{- fail "with an issuerRef, certificates.portal.secret and certificates.public.secret must differ" }}
{{- end }}
{{- end }}
{{- range $v.routeServer.rpki.caches }}
{{- if not (regexMatch "^([-.a-zA-Z0-9]+|\\[[0-9a-fA-F:.]+\\]):[1-9][0-9]{0,4}$" .) }}
{{- fail (printf "routeServer.rpki.caches takes a host and a port, such as rtr.example.net:3323 or [2001:db8::1]:323, not %q" .) }}
{{- end }}
{{- end }}
{{- $selection := $v.routeServer.selection }}
{{- if and (eq $v.role "partner") (hasKey $selection "load") }}
{{- fail "routeServer.selection.load is for the exchange: only it knows its ports' load" }}
{{- end }}
{{- if and (eq $v.role "exchange") $selection (not (hasKey $selection "load")) }}
{{- fail "routeServer.selection needs `load`, or SELECT-BEST has nothing to choose by" }}
{{- end }}
{{- if and (eq (len $v.blackholeNextHops) 2) (eq (contains ":" (first $v.blackholeNextHops)) (contains ":" (last $v.blackholeNextHops))) }}
{{- fail "blackholeNextHops takes at most one address for each IP version" }}
{{- end }}
{{- if not (or $v.admins.keys $v.admins.emails) }}
{{- fail "admins is empty, so nobody could use the registry: set admins.keys or admins.emails" }}
{{- end }}
{{- if and $v.admins.emails (not $v.oidc.issuer) }}
{{- fail "admins.emails needs oidc.issuer, or those people cannot sign in" }}
{{- end }}
{{- if ne (empty $v.oidc.issuer) (empty $v.oidc.jwksURI) }}
{{- fail "oidc.issuer and oidc.jwksURI go together: the second is jwks_uri in the issuer's /.well-known/openid-configuration" }}
{{- end }}
{{- if lt (int $v.envoy.rateLimit.burst) (int $v.envoy.rateLimit.perSecond) }}
{{- fail "envoy.rateLimit.burst must be at least envoy.rateLimit.perSecond" }}
{{- end }}

{{- with (lookup "v1" "ConfigMap" .Release.Namespace "ixward-registry").data }}
{{- $installed := (get . "registry.yaml" | fromYaml).role }}
{{- if ne $installed $v.role }}
{{- fail (printf "the namespace %s belongs to the %s, and one domain may not run both route servers" $.Release.Namespace $installed) }}
{{- end }}
{{- end }}
