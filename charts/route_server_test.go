package charts

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"ixward/charts/charttest"
)

func TestScalingLeavesEnvoyAlone(t *testing.T) {
	envoy := func(pairs string) *appsv1.Deployment {
		objects := charttest.Example("exchange").Render(t, "ix", "--set", "routeServer.pairs="+pairs)
		return charttest.Get[appsv1.Deployment](t, objects, "Deployment", "ixward-envoy")
	}
	assert.Equal(t, envoy("1"), envoy("16"))
}

func TestAFeedOpensOnlyItsOwnWayOut(t *testing.T) {
	egress := func(flags ...string) []networkingv1.NetworkPolicyEgressRule {
		objects := charttest.Example("exchange").Render(t, "ix", flags...)
		return charttest.Get[networkingv1.NetworkPolicy](t, objects, "NetworkPolicy", "ixward-route-server").Spec.Egress
	}
	without := egress()
	for _, rule := range without {
		assert.NotEmpty(t, rule.Ports)
	}
	const (
		cache       = "routeServer.rpki.caches[0]="
		prometheus  = "routeServer.selection.load.prometheus.query=up,routeServer.selection.load.prometheus.url="
		inNamespace = "to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: feeds}}}]"
	)
	for values, rule := range map[string]string{
		cache + "RTR.example:3323":                      "ports: [{port: 3323}]",
		cache + "192.0.2.9:323":                         "{ports: [{port: 323}], to: [{ipBlock: {cidr: 192.0.2.9/32}}]}",
		cache + "[2001:db8::9]:323":                     `{ports: [{port: 323}], to: [{ipBlock: {cidr: "2001:db8::9/128"}}]}`,
		cache + "rtr-0.rtr.feeds.svc.cluster.local:323": inNamespace,
		prometheus + "http://prometheus.feeds.svc":      inNamespace,
		prometheus + "https://prometheus.example/api":   "ports: [{port: 443}]",
		prometheus + "http://prometheus.example:9090":   "ports: [{port: 9090}]",
		prometheus + "http://[2001:db8::9]":             `{ports: [{port: 80}], to: [{ipBlock: {cidr: "2001:db8::9/128"}}]}`,
	} {
		with := egress("--set", values)
		require.Equal(t, without, with[:len(with)-1], values)
		added, err := yaml.Marshal(with[len(without)])
		require.NoError(t, err)
		assert.YAMLEq(t, rule, string(added), values)
	}
}
