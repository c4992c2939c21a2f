package charts

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"ixward/charts/charttest"
)

func agent(t *testing.T, example charttest.Example, flags ...string) (*appsv1.StatefulSet, *corev1.ConfigMap) {
	objects := example.Render(t, "ix", flags...)
	return charttest.Get[appsv1.StatefulSet](t, objects, "StatefulSet", "test-agent"),
		charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", "test-agent")
}

func TestTheAgentAcceptsItsConfiguration(t *testing.T) {
	check := func(example charttest.Example, flags ...string) string {
		workload, config := agent(t, example, append(charttest.RealOperators(t), flags...)...)
		folder := charttest.Project(t, workload.Spec.Template.Spec.Volumes[0], config)
		output, _ := exec.Command(charttest.Built(t, "ixward-agent"), "--check", "--config", filepath.Join(folder, "agent.yaml")).CombinedOutput()
		return string(output)
	}
	for _, example := range []charttest.Example{"member-host", "member-multus", "member-gateway", "member-filter"} {
		assert.Contains(t, check(example), "is valid", example)
	}
	every := "filters.disabled={path-length,as-set,first-as,next-hop,bogon-asn,transit-free,aspa,only-to-customer}"
	assert.Contains(t, check("member-host", "--set", every), "is valid")
	assert.Contains(t, check("member-host", "--set-json", `importPolicy.rules=[{"prefix": "none", "action": "reject"}]`), "rule 1")
}

func TestANewImportPolicyLeavesThePodAlone(t *testing.T) {
	before, _ := agent(t, "member-host")
	after, config := agent(t, "member-host", "--set-json", `importPolicy.rules=[{"neighbour": 4200000000, "action": "reject"}]`)
	assert.Equal(t, before, after)
	assert.YAMLEq(t, "{load-first: false, rules: [{neighbour: 4200000000, action: reject}]}", config.Data["import-policy.yaml"])

	after, _ = agent(t, "member-host", "--set", "filters.maxPathLength=64")
	assert.NotEqual(t, before, after)
}

func TestAnAgentRollsOnlyWithGracefulRestart(t *testing.T) {
	for values, strategy := range map[string]string{
		"bgp.gracefulRestart=true":  "RollingUpdate",
		"bgp.gracefulRestart=false": "OnDelete",
		"updateStrategy=OnDelete":   "OnDelete",
		"bgp.neighbours[0].address=192.0.2.1,bgp.neighbours[0].gracefulRestart=false": "OnDelete",
	} {
		workload, _ := agent(t, "member-host", "--set", values)
		assert.EqualValues(t, strategy, workload.Spec.UpdateStrategy.Type, values)
	}
}

func TestOneBudgetCoversBothAgentsOfAPort(t *testing.T) {
	budget := charttest.Get[policyv1.PodDisruptionBudget](t, charttest.Example("member-multus").Render(t, "ix"), "PodDisruptionBudget", "test-agent")
	for _, example := range []charttest.Example{"member-host", "member-multus"} {
		workload, _ := agent(t, example)
		assert.Subset(t, workload.Spec.Template.Labels, budget.Spec.Selector.MatchLabels)
	}
	another, _ := agent(t, "member-gateway")
	assert.NotSubset(t, another.Spec.Template.Labels, budget.Spec.Selector.MatchLabels)
}

func TestTheConsoleReachesTheTunnelOnlyThroughAFolderOfOneNode(t *testing.T) {
	flags := []string{"--set", "surelink.socketFolder=/var/lib/links", "--set", "nodeSelector.rack=one"}
	objects := charttest.Example("member-packets").Render(t, "ix", flags...)
	folders := func(name string) (paths []string) {
		for _, volume := range charttest.Get[appsv1.StatefulSet](t, objects, "StatefulSet", name).Spec.Template.Spec.Volumes {
			if volume.HostPath != nil {
				paths = append(paths, volume.HostPath.Path)
			}
		}
		return paths
	}
	assert.Equal(t, []string{"/var/lib/links"}, folders("test-agent"))
	assert.Contains(t, folders("test-surelink"), "/var/lib/links")
	config := charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", "test-agent")
	assert.Contains(t, config.Data["agent.yaml"], "surelink-socket: /run/ixward-surelink/surelink.sock")
}
