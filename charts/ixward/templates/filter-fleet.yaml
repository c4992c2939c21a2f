{{- $fleet := .Values.filterFleet }}
{{- if $fleet.slots -}}
apiVersion: ixward.io/v1alpha1
kind: FilterFleet
metadata:
  {{- include "ixward.metadata" (list . "filter") | nindent 2 }}
spec:
  endpoint: {{ quote $fleet.endpoint }}
  {{- include "ixward.resourceSpec" (list . "filter") | nindent 2 }}
  slots: {{ toJson $fleet.slots }}
  minInstances: {{ int $fleet.minInstances }}
  {{- with $fleet.maxInstances }}
  maxInstances: {{ int . }}
  {{- end }}
  gigabitsPerSecond: {{ int $fleet.gigabitsPerSecond }}
  enclave: {{ toJson $fleet.enclave }}
  port: {{ toJson $fleet.port }}
  resources: {{ toJson $fleet.resources }}
  scheduling: {{ toJson $fleet.scheduling }}
  placement:
    image: {{ include "ixward.image" (list . "placement") }}
    resources: {{ toJson $fleet.placement.resources }}
    scheduling: {{ toJson $fleet.placement.scheduling }}
    {{- include "ixward.storage" $fleet.placement.persistence | trim | nindent 4 }}
{{- end }}
