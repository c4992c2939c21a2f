# A member's alerts. Prometheus can load this file as it is. The chart narrows each selector to its release's pods.
groups:
  - name: ixward-member
    rules:
      - alert: IxwardAgentDown
        expr: up{job="ixward-agent"} == 0 or absent(up{job="ixward-agent"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The agent does not answer, so its router may have lost the route server.
          runbook_url: docs/runbook.md#ixwardagentdown
      - alert: IxwardMemberProcessDown
        expr: up{job=~"ixward-(splitbox-client|surelink)"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} in {{ $labels.pod }} does not answer, so its traffic may be dropped."
          runbook_url: docs/runbook.md#ixwardmemberprocessdown
      - alert: IxwardSidecarDown
        expr: up{job=~"ixward-surelink-(monitor|operator)"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} in {{ $labels.pod }} does not answer."
          runbook_url: docs/runbook.md#ixwardsidecardown

  - name: ixward-agent
    rules:
      - alert: IxwardAgentNotSynchronised
        expr: ixward_agent_synchronised == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pod }} lacks a working pair of route servers, and its routes are going stale."
          runbook_url: docs/runbook.md#ixwardagentnotsynchronised
      - alert: IxwardRouterSessionDown
        expr: ixward_agent_bgp_established == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pod }} has no BGP session with {{ $labels.neighbour }}."
          runbook_url: docs/runbook.md#ixwardroutersessiondown
      - alert: IxwardRoutesRefused
        # A reason's counter first appears above 0, which is no increase.
        expr: >-
          increase(ixward_agent_refusals_total[15m]) > 0
          or (ixward_agent_refusals_total unless last_over_time(ixward_agent_refusals_total[1h] offset 15m))
        labels: {severity: info}
        annotations:
          summary: "Routes from {{ $labels.pod }} were refused: {{ $labels.reason }}."
          runbook_url: docs/runbook.md#ixwardroutesrefused
      - alert: IxwardRoutesForged
        expr: increase(ixward_agent_forged_routes_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} dropped routes that were not what their announcer declared."
          runbook_url: docs/runbook.md#ixwardroutesforged
      - alert: IxwardImportPolicyInvalid
        expr: ixward_agent_import_policy_valid == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} refused its new import policy, and keeps the old one."
          runbook_url: docs/runbook.md#ixwardimportpolicyinvalid
      - alert: IxwardControlPathDown
        expr: ixward_agent_in_band_connections > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} reaches the route servers through the port that a flood would fill."
          runbook_url: docs/runbook.md#ixwardcontrolpathdown

  - name: ixward-contracts
    rules:
      - alert: IxwardAuditViolated
        expr: increase(ixward_agent_audit_rounds_total{outcome="violated"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Auditing as the {{ $labels.role }}, {{ $labels.pod }} found that the rules were not applied."
          runbook_url: docs/runbook.md#ixwardauditviolated
      - alert: IxwardAuditUnverified
        expr: >-
          increase(ixward_agent_audit_rounds_total{outcome="unverified"}[10m]) > 0
          unless ignoring (outcome) increase(ixward_agent_audit_rounds_total{outcome!="unverified"}[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Auditing as the {{ $labels.role }}, {{ $labels.pod }} reaches no verdict."
          runbook_url: docs/runbook.md#ixwardauditunverified
      - alert: IxwardContractProblem
        expr: ixward_agent_contract_problem == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The filter for {{ $labels.prefix }} does not run as asked."
          runbook_url: docs/runbook.md#ixwardcontractproblem
      - alert: IxwardContractExpiring
        expr: >-
          (ixward_agent_contract_expiry_seconds > 0) - time() < 300
          and rate(ixward_agent_contract_dropped_packets_total[2m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "The filter for {{ $labels.prefix }} ends in {{ $value | humanizeDuration }}, and the flood goes on."
          runbook_url: docs/runbook.md#ixwardcontractexpiring
      - alert: IxwardPlacementUnreachable
        expr: ixward_agent_placement_unreachable == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} does not reach placement, so no new filter can start."
          runbook_url: docs/runbook.md#ixwardplacementunreachable
      - alert: IxwardFlowsNotApplied
        expr: ixward_agent_flowspec_refused_flows > 0 or ixward_agent_flowspec_unplaced_flows > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} does not carry out some FlowSpec routes."
          runbook_url: docs/runbook.md#ixwardflowsnotapplied
      - alert: IxwardContractSimulated
        expr: ixward_agent_contract_simulated == 1
        labels: {severity: info}
        annotations:
          summary: "The filter for {{ $labels.prefix }} has simulated attestation, which proves nothing."
          runbook_url: docs/runbook.md#ixwardcontractsimulated

  - name: ixward-splitbox-client
    rules:
      - alert: IxwardSplitBoxNotServing
        expr: ixward_splitbox_serving == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No traffic goes through the SplitBox of {{ $labels.pod }}."
          runbook_url: docs/runbook.md#ixwardsplitboxnotserving
      - alert: IxwardSplitBoxPrefixRefused
        expr: ixward_agent_splitbox_refused_prefixes > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} prefixes of {{ $labels.pod }} are no longer steered to SplitBox."
          runbook_url: docs/runbook.md#ixwardsplitboxprefixrefused

  - name: ixward-surelink
    rules:
      - alert: IxwardSurelinkDown
        expr: ixward_surelink_link_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The surelink to {{ $labels.link }} has no path, so its traffic is dropped."
          runbook_url: docs/runbook.md#ixwardsurelinkdown
      - alert: IxwardSurelinkDegraded
        expr: ixward_surelink_monitor_verdict{verdict="tolerated"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Traffic to {{ $labels.link }} stays on the faulty path {{ $labels.path }}, for lack of a better one."
          runbook_url: docs/runbook.md#ixwardsurelinkdegraded
      - alert: IxwardSurelinkPathAvoided
        expr: ixward_surelink_monitor_verdict{verdict="bad"} == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Traffic to {{ $labels.link }} has left the path {{ $labels.path }}."
          runbook_url: docs/runbook.md#ixwardsurelinkpathavoided
      - alert: IxwardSurelinkUnmonitored
        expr: ixward_surelink_monitored == 0 and on (namespace, pod) ixward_surelink_link_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No monitor steers {{ $labels.pod }}, so traffic would stay on a path that turned bad."
          runbook_url: docs/runbook.md#ixwardsurelinkunmonitored
      - alert: IxwardSurelinkPrefixesWithheld
        expr: ixward_surelink_withheld_prefixes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Traffic to {{ $value }} prefixes that {{ $labels.link }} no longer has is dropped."
          runbook_url: docs/runbook.md#ixwardsurelinkprefixeswithheld
