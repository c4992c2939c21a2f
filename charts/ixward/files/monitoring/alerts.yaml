# An operator's alerts. Prometheus can load this file as it is. The chart narrows each selector to its namespace.
groups:
  - name: ixward-operator
    rules:
      - alert: IxwardProcessDown
        expr: >-
          up{job=~"ixward-(route-server|registry|envoy|operator|placement|filter|splitbox-entry|splitbox-processor)"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} in {{ $labels.pod }} does not answer."
          runbook_url: docs/runbook.md#ixwardprocessdown
      - alert: IxwardServiceDown
        expr: >-
          max by (namespace, job) (up{job=~"ixward-(route-server|registry|envoy|placement)"}) == 0
          or absent(up{job="ixward-route-server"}) or absent(up{job="ixward-registry"}) or absent(up{job="ixward-envoy"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.job }} answers."
          runbook_url: docs/runbook.md#ixwardservicedown
      - alert: IxwardCertificateExpiring
        expr: min by (namespace) (envoy_server_days_until_first_cert_expiring{job="ixward-envoy"}) < 14
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One of Envoy's certificates expires in {{ $value }} days."
          runbook_url: docs/runbook.md#ixwardcertificateexpiring

  - name: ixward-registry
    rules:
      - alert: IxwardDatabaseDown
        expr: min by (namespace) (ixward_registry_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The registry cannot use its database, so no key can be revoked.
          runbook_url: docs/runbook.md#ixwarddatabasedown
      - alert: IxwardCoSigningDown
        expr: max by (namespace) (ixward_registry_peer_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The two registries do not co-sign, so changes wait.
          runbook_url: docs/runbook.md#ixwardcosigningdown
      - alert: IxwardRecordsDisputed
        expr: max by (namespace) (ixward_registry_disputes) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The operators differ on {{ $value }} records."
          runbook_url: docs/runbook.md#ixwardrecordsdisputed
      - alert: IxwardDirectoryExpiring
        expr: (max by (namespace) (ixward_registry_directory_expiry_timestamp_seconds) > 0) - time() < 7 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The directory expires in {{ $value | humanizeDuration }}."
          runbook_url: docs/runbook.md#ixwarddirectoryexpiring
      - alert: IxwardRegistryFailing
        expr: >-
          sum by (namespace) (rate(ixward_registry_calls_total{code=~"Internal|Unknown|Unavailable|DataLoss"}[5m]))
          / sum by (namespace) (rate(ixward_registry_calls_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The registry fails {{ $value | humanizePercentage }} of its calls."
          runbook_url: docs/runbook.md#ixwardregistryfailing

  - name: ixward-route-server
    rules:
      - alert: IxwardNoPair
        expr: max by (namespace) (ixward_route_server_paired) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No route server reaches the other operator's, so no new route flows.
          runbook_url: docs/runbook.md#ixwardnopair
      - alert: IxwardPairDown
        expr: ixward_route_server_paired == 0 and on (namespace) ixward_route_server_paired == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} does not reach the other operator's server."
          runbook_url: docs/runbook.md#ixwardpairdown
      - alert: IxwardMembersLost
        expr: >-
          max by (namespace, pod) (ixward_route_server_connected_members)
          < 0.8 * max by (namespace, pod) (max_over_time(ixward_route_server_connected_members[1h]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} has lost more than a fifth of its agents."
          runbook_url: docs/runbook.md#ixwardmemberslost
      - alert: IxwardStreamsCutOff
        expr: increase(ixward_route_server_cut_offs_total[15m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} keeps cutting agents off."
          runbook_url: docs/runbook.md#ixwardstreamscutoff
      - alert: IxwardRoutesSlow
        expr: histogram_quantile(0.99, rate(ixward_route_server_batch_seconds_bucket[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} takes more than a second for a batch of routes."
          runbook_url: docs/runbook.md#ixwardroutesslow
      - alert: IxwardDirectoryBehind
        expr: >-
          ixward_route_server_directory_version
          < on (namespace) group_left max by (namespace) (ixward_registry_directory_version)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} uses an old directory, and may miss a revocation."
          runbook_url: docs/runbook.md#ixwarddirectorybehind
      - alert: IxwardNoRPKIData
        expr: ixward_route_server_rpki_roas == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pod }} has no ROAs, and accepts RPKI-invalid routes."
          runbook_url: docs/runbook.md#ixwardnorpkidata
      - alert: IxwardRPKICacheLost
        expr: ixward_route_server_rpki_cache_connected == 0 or ixward_route_server_rpki_cache_used == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} gets no fresh data from {{ $labels.cache }}."
          runbook_url: docs/runbook.md#ixwardrpkicachelost
      - alert: IxwardPortLoadLost
        expr: >-
          max by (namespace) (ixward_route_server_selection_measured_ports)
          < 0.5 * max by (namespace) (max_over_time(ixward_route_server_selection_measured_ports[1d]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The load of most ports is no longer known, so members' choices ignore it.
          runbook_url: docs/runbook.md#ixwardportloadlost

  - name: ixward-filter
    rules:
      - alert: IxwardViolationReported
        expr: increase(ixward_placement_violations_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A member's audit says that the filter did not apply its rules.
          runbook_url: docs/runbook.md#ixwardviolationreported
      - alert: IxwardFilterLosingFrames
        expr: >-
          (
            sum by (namespace, pod) (rate(ixward_filter_missed_frames_total[5m]))
            + sum by (namespace, pod) (rate(ixward_filter_frames_total{event="unsent"}[5m]))
          ) / sum by (namespace, pod) (rate(ixward_filter_frames_total{event="received"}[5m])) > 0.001
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pod }} loses {{ $value | humanizePercentage }} of its frames for lack of room."
          runbook_url: docs/runbook.md#ixwardfilterlosingframes
      - alert: IxwardFleetTooSmall
        expr: ixward_placement_instances_missing > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The filter fleet lacks {{ $value }} instances."
          runbook_url: docs/runbook.md#ixwardfleettoosmall
      - alert: IxwardPlacementCutOff
        expr: min by (namespace) (ixward_placement_registry_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Placement does not reach the registry, so new quotas and stops have no effect.
          runbook_url: docs/runbook.md#ixwardplacementcutoff
      - alert: IxwardFleetSimulated
        expr: count by (namespace) (ixward_filter_enclave_info{backend="simulated"})
        labels: {severity: info}
        annotations:
          summary: The filter's attestation is simulated, and protects nothing from the exchange.
          runbook_url: docs/runbook.md#ixwardfleetsimulated

  - name: ixward-splitbox-hosts
    rules:
      - alert: IxwardSplitBoxHostLosing
        expr: >-
          sum by (namespace, pod) (rate(ixward_splitbox_frames_total{port="peering", event=~"missed|unsent"}[5m])) > 1
          or sum by (namespace, pod) (rate(ixward_splitbox_packets_total{event="overloaded"}[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} loses members' packets for lack of room."
          runbook_url: docs/runbook.md#ixwardsplitboxhostlosing
