{{- $certificates := .Values.certificates }}
{{- /* The name that each component proves to the others. */}}
{{- $names := dict "registry" "ixward-registry" "envoy" "ixward-envoy" "operator" "ixward-controller" }}

{{- range $use, $endpoint := dict "public" (get .Values .Values.role).registry "portal" .Values.portal.endpoint }}
{{- with and $endpoint (get $certificates $use).issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "ixward.metadata" (list $ "envoy" $use) | nindent 2 }}
spec:
  secretName: {{ quote (get $certificates $use).secret }}
  dnsNames: [{{ include "ixward.host" $endpoint | quote }}]
  {{- /* The default leaves out server auth, without which Safari refuses a certificate. */}}
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {{ toJson . }}
{{- end }}
{{- end }}

{{- if eq $certificates.internal "helm" }}
{{- /* The CA's key is not kept, so the loss of one Secret replaces all three. */}}
{{- $data := dict }}
{{- range $component, $_ := $names }}
{{- with (lookup "v1" "Secret" $.Release.Namespace (printf "ixward-%s-tls" $component)).data }}
{{- $_ := set $data $component . }}
{{- end }}
{{- end }}
{{- if ne (len $data) (len $names) }}
{{- $ca := genCAWithKey "ixward internal CA" 3650 (genPrivateKey "ecdsa") }}
{{- range $component, $name := $names }}
{{- $pair := genSignedCertWithKey $name nil (list $name) 3650 $ca (genPrivateKey "ecdsa") }}
{{- $_ := set $data $component (dict "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) "ca.crt" (b64enc $ca.Cert)) }}
{{- end }}
{{- end }}
{{- range $component, $files := $data }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "ixward.metadata" (list $ $component (printf "%s-tls" $component)) | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $files | nindent 2 }}
{{- end }}
{{- end }}

{{- if eq $certificates.internal "cert-manager" }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "ixward.metadata" (list . "ca" "self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "ixward.metadata" (list . "ca") | nindent 2 }}
spec:
  isCA: true
  commonName: ixward internal CA
  secretName: ixward-ca
  duration: 87600h
  # With the same key, certificates from before and after the CA's renewal accept each other.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: ixward-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "ixward.metadata" (list . "ca") | nindent 2 }}
spec:
  ca: {secretName: ixward-ca}
{{- range $component, $name := $names }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "ixward.metadata" (list $ $component) | nindent 2 }}
spec:
  secretName: ixward-{{ $component }}-tls
  commonName: {{ $name }}
  dnsNames: [{{ $name }}]
  usages: [digital signature, {{ eq $component "registry" | ternary "server auth" "client auth" }}]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: ixward-ca}
{{- end }}
{{- end }}
