package charts

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
)

const (
	fleetName     = "filter.exchange.example"
	fleetEndpoint = "filterFleet.endpoint=" + fleetName + ":443"
)

func TestEnvoyPassesTheSlotsSessionsThroughUnread(t *testing.T) {
	const splitBox = "splitbox.exchange.example"
	e := startEnvoy(t, "--set", fleetEndpoint+",splitBox.endpoint="+splitBox+":443")
	require.Len(t, e.fleet, 1+v1alpha1.MaxSlots+v1alpha1.MaxHosts)
	for name, service := range map[string]string{
		fleetName: "placement:7444", "slot-0." + fleetName: "filter:7443", "slot-63." + fleetName: "filter:7506",
		"slot-0." + splitBox: "splitbox:7445", "slot-15." + splitBox: "splitbox:7460",
	} {
		passesThrough(t, e, name, e.fleet[service])
	}
}

func TestSlotsLeaveEnvoyAlone(t *testing.T) {
	without := charttest.Example("exchange").Render(t, "ix", "--set", fleetEndpoint)
	with := charttest.Example("exchange-fleet").Render(t, "ix")
	assert.Equal(t,
		charttest.Get[appsv1.Deployment](t, without, "Deployment", "ixward-envoy"),
		charttest.Get[appsv1.Deployment](t, with, "Deployment", "ixward-envoy"))
}

func TestPoliciesLetAnInstanceOnItsNodesNetworkThrough(t *testing.T) {
	objects := charttest.Example("exchange-fleet").Render(t, "ix", "--set", "filterFleet.port.hostNetwork=true")
	toFilter := charttest.Get[networkingv1.NetworkPolicy](t, objects, "NetworkPolicy", "ixward-envoy").Spec.Egress[4]
	assert.Equal(t, 7443, toFilter.Ports[0].Port.IntValue())
	assert.Empty(t, toFilter.To)
	toPlacement := charttest.Get[networkingv1.NetworkPolicy](t, objects, "NetworkPolicy", "ixward-placement").Spec.Ingress[0]
	assert.Equal(t, 7444, toPlacement.Ports[0].Port.IntValue())
	assert.Empty(t, toPlacement.From)
}

func TestOnlyReadingNodesTakesAClusterRole(t *testing.T) {
	for _, objects := range []charttest.Objects{
		charttest.Example("exchange").Render(t, "ix"),
		charttest.Example("exchange-fleet").Render(t, "ix", "--set", "filterFleet.readNodes=false"),
		charttest.Example("partner-splitbox").Render(t, "ix", "--set", "splitBox.readNodes=false"),
	} {
		for _, object := range objects {
			assert.NotContains(t, object.GetKind(), "Cluster")
		}
	}
}
