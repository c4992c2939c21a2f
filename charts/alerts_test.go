package charts

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"ixward/charts/charttest"
)

// story is some series, with a value for each minute in promtool's notation. They are healthy for an hour, as near to
// the fault as is still healthy, and then faulty for 70 minutes. A series may leave out its namespace and pod.
type story map[string]string

const (
	falls = "1x59 0x70"
	rises = "0x59 1x70"
	stays = "1x130"
	grows = "0x59 0+600x70"
)

var operatorStories = map[string][]story{
	"IxwardProcessDown": {{`up{job="ixward-filter"}`: "1x20 0x2 1x35 0x70", `up{job="other"}`: "0x130"}},
	"IxwardServiceDown": {
		{`up{job="ixward-registry",pod="a"}`: falls, `up{job="ixward-registry",pod="b"}`: "0x130", `up{job="ixward-envoy"}`: stays, `up{job="ixward-route-server"}`: stays},
		{`up{job="ixward-registry"}`: stays, `up{job="ixward-envoy"}`: stays, `up{job="ixward-route-server"}`: "1x59 stale"},
	},
	"IxwardCertificateExpiring": {{`envoy_server_days_until_first_cert_expiring{job="ixward-envoy"}`: "14x59 13x70"}},
	"IxwardDatabaseDown":        {{"ixward_registry_database_up": falls}},
	"IxwardCoSigningDown":       {{"ixward_registry_peer_up": "0x5 1x53 0x70"}},
	"IxwardRecordsDisputed":     {{"ixward_registry_disputes": "1x45 0x13 2x70"}},
	"IxwardDirectoryExpiring":   {{"ixward_registry_directory_expiry_timestamp_seconds": "0x29 608400x100"}},
	"IxwardRegistryFailing": {{
		`ixward_registry_calls_total{code="OK"}`: "0+600x130", `ixward_registry_calls_total{code="NotFound"}`: "0+600x130",
		`ixward_registry_calls_total{code="Unavailable"}`: grows,
	}},
	"IxwardNoPair":        {{`ixward_route_server_paired{pod="a"}`: falls, `ixward_route_server_paired{pod="b"}`: "0x130"}},
	"IxwardPairDown":      {{`ixward_route_server_paired{pod="a"}`: rises, `ixward_route_server_paired{pod="b"}`: "0x130"}},
	"IxwardMembersLost":   {{"ixward_route_server_connected_members": "100x29 80x29 60x70"}},
	"IxwardStreamsCutOff": {{"ixward_route_server_cut_offs_total": "0x29 3x29 4+1x70"}},
	"IxwardRoutesSlow": {{
		`ixward_route_server_batch_seconds_bucket{le="0.512"}`: "0+60x59 3540x70",
		`ixward_route_server_batch_seconds_bucket{le="2.048"}`: "0+60x130", `ixward_route_server_batch_seconds_bucket{le="+Inf"}`: "0+60x130",
	}},
	"IxwardDirectoryBehind": {{"ixward_route_server_directory_version": "6x5 7x124", `ixward_registry_directory_version{pod="a"}`: "7x59 8x70"}},
	"IxwardNoRPKIData":      {{"ixward_route_server_rpki_roas": falls}},
	"IxwardRPKICacheLost": {
		{`ixward_route_server_rpki_cache_connected{cache="a"}`: falls, `ixward_route_server_rpki_cache_used{cache="a"}`: falls},
		{`ixward_route_server_rpki_cache_connected{cache="a"}`: stays, `ixward_route_server_rpki_cache_used{cache="a"}`: falls},
	},
	"IxwardPortLoadLost":      {{"ixward_route_server_selection_measured_ports": "0x19 100x19 60x19 40x70"}},
	"IxwardViolationReported": {{"ixward_placement_violations_total": "4x29 0x29 1x70"}},
	"IxwardFilterLosingFrames": {
		{`ixward_filter_frames_total{event="received"}`: "0+60000x130", `ixward_filter_frames_total{event="unsent"}`: "0+1x130", "ixward_filter_missed_frames_total": grows},
		{`ixward_filter_frames_total{event="received"}`: "0+60000x130", `ixward_filter_frames_total{event="unsent"}`: grows, "ixward_filter_missed_frames_total": "0x130"},
	},
	"IxwardFleetTooSmall":   {{"ixward_placement_instances_missing": "2x3 0x55 1x70"}},
	"IxwardPlacementCutOff": {{`ixward_placement_registry_up{call="records"}`: falls, `ixward_placement_registry_up{call="directory"}`: stays}},
	"IxwardFleetSimulated":  {{`ixward_filter_enclave_info{backend="sgx"}`: stays, `ixward_filter_enclave_info{backend="simulated"}`: "_x60 1x70"}},
	"IxwardSplitBoxHostLosing": {
		{`ixward_splitbox_frames_total{port="peering",event="missed"}`: grows, `ixward_splitbox_frames_total{port="peering",event="sent"}`: "0+600x130"},
		{`ixward_splitbox_packets_total{event="overloaded"}`: grows},
	},
}

var memberStories = map[string][]story{
	"IxwardAgentDown":            {{`up{job="ixward-agent"}`: falls}, {`up{job="ixward-agent"}`: "1x59 stale"}},
	"IxwardMemberProcessDown":    {{`up{job="ixward-surelink"}`: falls, `up{job="ixward-surelink-monitor"}`: "0x130"}},
	"IxwardSidecarDown":          {{`up{job="ixward-surelink-monitor"}`: falls, `up{job="ixward-surelink"}`: "0x130"}},
	"IxwardAgentNotSynchronised": {{"ixward_agent_synchronised": "0 1x58 0x70"}},
	"IxwardRouterSessionDown":    {{`ixward_agent_bgp_established{neighbour="192.0.2.1"}`: "0 1x58 0x70"}},
	"IxwardRoutesRefused":        {{`ixward_agent_refusals_total{reason="bogon-prefix"}`: "_x60 1x70"}},
	"IxwardRoutesForged":         {{"ixward_agent_forged_routes_total": "3x59 4x70"}},
	"IxwardImportPolicyInvalid":  {{"ixward_agent_import_policy_valid": falls}},
	"IxwardControlPathDown":      {{"ixward_agent_in_band_connections": "2x5 0x53 2x70"}},
	"IxwardAuditViolated": {{
		`ixward_agent_audit_rounds_total{role="victim",outcome="violated"}`: rises,
		`ixward_agent_audit_rounds_total{role="victim",outcome="verified"}`: "0+6x130",
	}},
	"IxwardAuditUnverified": {{
		`ixward_agent_audit_rounds_total{role="victim",outcome="unverified"}`: "0+1x130",
		`ixward_agent_audit_rounds_total{role="victim",outcome="verified"}`:   "0+6x59 354x70",
	}},
	"IxwardContractProblem": {{`ixward_agent_contract_problem{prefix="a"}`: rises}},
	"IxwardContractExpiring": {{
		`ixward_agent_contract_expiry_seconds{prefix="flooded"}`: "5400x130", `ixward_agent_contract_dropped_packets_total{prefix="flooded"}`: "0+60000x130",
		`ixward_agent_contract_expiry_seconds{prefix="calm"}`: "1800x130", `ixward_agent_contract_dropped_packets_total{prefix="calm"}`: "0+60x130",
	}},
	"IxwardPlacementUnreachable":     {{"ixward_agent_placement_unreachable": rises}},
	"IxwardFlowsNotApplied":          {{"ixward_agent_flowspec_refused_flows": rises}, {"ixward_agent_flowspec_unplaced_flows": rises}},
	"IxwardContractSimulated":        {{`ixward_agent_contract_simulated{prefix="a"}`: rises}},
	"IxwardSplitBoxNotServing":       {{"ixward_splitbox_serving": falls}},
	"IxwardSplitBoxPrefixRefused":    {{"ixward_agent_splitbox_refused_prefixes": rises}},
	"IxwardSurelinkDown":             {{`ixward_surelink_link_up{link="AS64501"}`: falls}},
	"IxwardSurelinkDegraded":         {verdictTurns("bad", "tolerated")},
	"IxwardSurelinkPathAvoided":      {verdictTurns("recovering", "bad")},
	"IxwardSurelinkUnmonitored":      {{"ixward_surelink_monitored": "0x130", `ixward_surelink_link_up{link="AS64501"}`: rises}},
	"IxwardSurelinkPrefixesWithheld": {{`ixward_surelink_withheld_prefixes{link="AS64501"}`: rises}},
}

func verdictTurns(from, to string) story {
	const series = `ixward_surelink_monitor_verdict{link="AS64501",path="fabric",verdict=%q}`
	return story{fmt.Sprintf(series, from): "1x59 stale", fmt.Sprintf(series, to): "_x60 1x70"}
}

type alert struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	For         string            `json:"for,omitempty"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

func alertsOf(t *testing.T, example charttest.Example, flags ...string) (alerts []alert) {
	name := map[bool]string{false: "ixward-alerts", true: "test-alerts"}[strings.HasPrefix(string(example), "member")]
	objects := example.Render(t, "ix", append(flags, "--set", "monitoring.prometheusRule.enabled=true")...)
	rule := charttest.Get[struct {
		Spec struct {
			Groups []struct {
				Rules []alert `json:"rules"`
			} `json:"groups"`
		} `json:"spec"`
	}](t, objects, "PrometheusRule", name)
	for _, group := range rule.Spec.Groups {
		alerts = append(alerts, group.Rules...)
	}
	return alerts
}

func promtool(t *testing.T, arguments ...string) string {
	t.Helper()
	var complaint strings.Builder
	command := exec.Command("promtool", arguments...)
	command.Stderr = &complaint
	output, err := command.Output()
	require.NoError(t, err, "%s%s", output, &complaint)
	return string(output)
}

func writeYAML(t *testing.T, path string, content any) string {
	text, err := yaml.Marshal(content)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

// series tells the story of one pod in one namespace.
func (s story) series(namespace, pod string) (inputs []map[string]string) {
	for selector, values := range s {
		name, labels, _ := strings.Cut(strings.TrimSuffix(selector, "}"), "{")
		if !strings.Contains(labels, "pod=") {
			labels = fmt.Sprintf("pod=%q,%s", pod, labels)
		}
		inputs = append(inputs, map[string]string{"series": fmt.Sprintf("%s{namespace=%q,%s}", name, namespace, labels), "values": values})
	}
	return inputs
}

// unitTest has the story happen to strangers too. It expects one alert, with each label that the summary names.
func (s story) unitTest(tested alert, strangers [][2]string) map[string]any {
	inputs := s.series("ix", "test-agent-0")
	for _, stranger := range strangers {
		inputs = append(inputs, s.series(stranger[0], stranger[1])...)
	}
	firing := `alertstate="firing"`
	for _, label := range regexp.MustCompile(`\$labels\.(\w+)`).FindAllStringSubmatch(tested.Annotations["summary"], -1) {
		firing += fmt.Sprintf(`,%s!=""`, label[1])
	}
	return map[string]any{"name": tested.Alert, "interval": "1m", "input_series": inputs, "promql_expr_test": []map[string]any{
		{"eval_time": "59m", "expr": `count_over_time(ALERTS{alertstate="firing"}[1h])`},
		{
			"eval_time": "130m", "expr": fmt.Sprintf("count by (alertname, namespace) (count_over_time(ALERTS{%s}[71m]))", firing),
			"exp_samples": []map[string]any{{"labels": fmt.Sprintf(`{alertname=%q,namespace="ix"}`, tested.Alert), "value": 1}},
		},
	}}
}

func TestEachAlertFiresForItsOwnFaultAlone(t *testing.T) {
	for example, chart := range map[charttest.Example]struct {
		stories   map[string][]story
		strangers [][2]string
	}{
		"exchange":    {operatorStories, [][2]string{{"other", "test-agent-0"}}},
		"member-host": {memberStories, [][2]string{{"other", "test-agent-0"}, {"ix", "second-agent-0"}}},
	} {
		folder, arguments := t.TempDir(), []string{"test", "rules"}
		var names []string
		for _, each := range alertsOf(t, example) {
			var tests []map[string]any
			for _, told := range chart.stories[each.Alert] {
				tests = append(tests, told.unitTest(each, chart.strangers))
			}
			path := filepath.Join(folder, each.Alert)
			rules := writeYAML(t, path+".rules", map[string]any{"groups": []any{map[string]any{"name": "tested", "rules": []alert{each}}}})
			arguments = append(arguments, writeYAML(t, path, map[string]any{"rule_files": []string{rules}, "tests": tests}))
			names = append(names, each.Alert)
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(chart.stories)), names, "each alert needs a story")
		promtool(t, arguments...)
	}
}

func TestEachAlertLinksToItsEntryInTheRunbook(t *testing.T) {
	runbook, err := os.ReadFile(charttest.Path("docs/runbook.md"))
	require.NoError(t, err)
	var entries, alerts []string
	for _, entry := range regexp.MustCompile(`(?m)^### (\w+)\n\n(\w+)\. `).FindAllStringSubmatch(string(runbook), -1) {
		entries = append(entries, entry[1]+" "+strings.ToLower(entry[2]))
	}
	for example, page := range map[charttest.Example]string{
		"exchange-monitoring": "https://wiki.exchange.example/ixward/runbook", "member-host": "docs/runbook.md",
	} {
		for _, each := range alertsOf(t, example) {
			assert.Equal(t, page+"#"+strings.ToLower(each.Alert), each.Annotations["runbook_url"])
			alerts = append(alerts, each.Alert+" "+each.Labels["severity"])
		}
	}
	assert.ElementsMatch(t, entries, alerts)
}

func TestAlertsCanBeLeftOut(t *testing.T) {
	left := fmt.Sprint(alertsOf(t, "partner", "--set", "monitoring.alerts.disabled={IxwardRecordsDisputed}"))
	assert.Contains(t, left, "IxwardDatabaseDown")
	assert.NotContains(t, left, "IxwardRecordsDisputed")
	assert.NotContains(t, left, "IxwardFleet", "the partner has no filter")
}
