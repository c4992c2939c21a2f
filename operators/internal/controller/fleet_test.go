package controller

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/specs"
)

const first, second specs.Slot = 0, 1

func runsAFleet(d *domain) {
	fleet := d.startFleet()
	assert.Equal(d, "sgx", fleet.Status.Enclave)
	assert.Empty(d, fleet.Status.SimulatedPolicy)
	listed := d.registry.listed()
	assert.Equal(d, "filter.exchange.example:443", listed.GetPlacement().GetEndpoint())
	require.Len(d, listed.GetHosts(), 3)
	assert.Equal(d, "slot-7.filter.exchange.example:443", listed.GetHosts()[2].GetServer().GetEndpoint())
	assert.Equal(d, [][]byte{{192, 0, 2, 207}}, listed.GetHosts()[2].GetAddresses())
	assert.NotEqual(d, listed.GetPlacement().GetKey(), listed.GetHosts()[0].GetServer().GetKey())
	d.awaitFleet(v1alpha1.Capacity, "PlacementSilent", "no round yet")

	placement := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "ixward-placement"}}
	require.NoError(d, d.read(placement))
	assert.NoError(d, d.cluster.Admit(d.T, d.cluster.Namespace(d.T), placement.Spec.Template, placement.Spec.VolumeClaimTemplates))

	assert.Equal(d, corev1.PodQOSGuaranteed, d.runPodIn(first, v1alpha1.ServerServing).Status.QOSClass)
	d.awaitSlot(first, v1alpha1.InstanceJoining)
	d.placement.state(0, holding(first, 0))
	d.awaitFleet(v1alpha1.Available, "Serving", "1 serve")
	assert.EqualValues(d, 1, d.notice(first).Generation, "the operator wrote without need")
	assert.True(d, apierrors.IsNotFound(d.read(workloadOf(second))))

	d.changeFleet(`{"enclave": {"sgx": null, "simulated": true}}`)
	fleet, _ = d.awaitFleet(v1alpha1.Confidential, "Simulated", "simulated")
	assert.Equal(d, "simulated", fleet.Status.Enclave)
	assert.Contains(d, fleet.Status.SimulatedPolicy, "BEGIN CERTIFICATE")
	assert.NotContains(d, fleet.Status.SimulatedPolicy, "PRIVATE")

	require.NoError(d, d.cluster.Delete(d.Context(), fleet))
	charttest.Eventually(d.T, func(t *assert.CollectT) { assert.Nil(t, d.registry.listed()) })
}

func saysWhyNoNodeFits(d *domain) {
	d.startFleet()
	pod := d.runPodIn(first, v1alpha1.ServerDown)
	pod.Status.Conditions = []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "a taint",
	}}
	require.NoError(d, d.cluster.Status().Update(d.Context(), pod))
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "edge-1"}}
	require.NoError(d, d.cluster.Create(d.Context(), node))
	d.awaitFleet(v1alpha1.Scheduled, "NoNode", "edge-1 lacks the label feature.node.kubernetes.io/cpu-cpuid.VAES=true")

	node.Labels, node.Status.Allocatable = pod.Spec.NodeSelector, pod.Spec.Containers[0].Resources.Requests.DeepCopy()
	delete(node.Status.Allocatable, "sgx.intel.com/epc")
	require.NoError(d, d.cluster.Status().Update(d.Context(), node))
	_, message := d.awaitFleet(v1alpha1.Scheduled, "NoNode", "lacks the resource")
	assert.Equal(d, "slot 0 fits no node: edge-1 lacks the resource sgx.intel.com/epc (0 of 576Mi)", message)

	node.Status.Allocatable = pod.Spec.Containers[0].Resources.Requests
	require.NoError(d, d.cluster.Status().Update(d.Context(), node))
	d.awaitFleet(v1alpha1.Scheduled, "NoNode", "fits no node: a taint")
}

func scalesAFleet(d *domain) {
	d.startFleet()
	d.runPodIn(first, v1alpha1.ServerServing)
	d.placement.state(5, holding(first, 9))
	d.awaitSlot(second, v1alpha1.InstanceStarting)
	pod := d.runPodIn(second, v1alpha1.ServerServing)
	d.placement.state(4, holding(first, 5), holding(second, 4))
	d.awaitFleet(v1alpha1.Capacity, "AtMaximum", "4 more")

	spare := holding(second, 1)
	spare.Spare = true
	d.placement.state(0, holding(first, 1), spare)
	d.awaitSlot(second, v1alpha1.InstanceDraining)
	assert.True(d, apierrors.IsNotFound(d.read(workloadOf(second))))
	require.NoError(d, d.cluster.Delete(d.Context(), pod))
	d.awaitSlot(second, v1alpha1.InstanceIdle)
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: theFleet().ObjectMeta}
	require.NoError(d, d.read(budget))
	assert.Equal(d, 1, budget.Spec.MinAvailable.IntValue())
}

func updatesAFleet(d *domain) {
	d.startFleet()
	d.runPodIn(first, v1alpha1.ServerServing)
	d.placement.state(0, holding(first, 1))
	d.changeFleet(`{"image": "next"}`)
	d.awaitFleet(v1alpha1.Available, "RollingOut", "")
	d.notice(first)

	d.awaitFleet(v1alpha1.Available, "RollingOut", "slot 1 is Starting")
	require.NoError(d, d.read(podOf(first)), "the only instance stopped before another could take its slices")
	d.runPodIn(second, v1alpha1.ServerServing)
	flooded := holding(first, 1)
	flooded.Pinned = 1
	d.placement.state(0, flooded, holding(second, 0))
	d.awaitFleet(v1alpha1.Available, "RollingOut", "1 of its slices cannot move")
	require.NoError(d, d.read(podOf(first)), "an instance stopped with a slice that cannot move")
	d.placement.state(0, holding(first, 1), holding(second, 0))
	d.awaitNoPod(first)
	assert.Equal(d, "next", d.runPodIn(first, v1alpha1.ServerServing).Spec.Containers[0].Image)
	d.awaitFleet(v1alpha1.Available, "Serving", "2 serve")
}

func replacesAnInstanceThatCannotJoin(d *domain) {
	d.startFleet()
	d.runPodIn(first, v1alpha1.ServerServing)
	d.placement.state(0)
	d.awaitSlot(first, v1alpha1.InstanceJoining)
	d.changeFleet(`{"image": "mended"}`)
	d.awaitFleet(v1alpha1.Available, "RollingOut", "")
	d.notice(first)
	d.awaitNoPod(first)
	assert.Equal(d, "mended", d.runPodIn(first, v1alpha1.ServerServing).Spec.Containers[0].Image)
}

func keepsARemovedSlotListed(d *domain) {
	d.startFleet()
	pod := d.runPodIn(first, v1alpha1.ServerServing)
	d.placement.state(0, holding(first, 1))
	d.changeFleet(`{"maxInstances": 1, "slots": [{"number": 1, "addresses": ["192.0.2.201"]}]}`)
	d.awaitSlot(second, v1alpha1.InstanceStarting)
	d.runPodIn(second, v1alpha1.ServerServing)
	d.placement.state(0, holding(first, 1), holding(second, 0))
	d.awaitSlot(first, v1alpha1.InstanceDraining)
	assert.Len(d, d.registry.listed().GetHosts(), 2)
	d.changeFleet(`{"slots": [{"number": 0, "addresses": ["192.0.2.9"]}, {"number": 1, "addresses": ["192.0.2.201"]}]}`)
	d.awaitFleet(v1alpha1.Reconciled, "AddressInUse", "slot 0 still has an instance")
	d.changeFleet(`{"slots": [{"number": 1, "addresses": ["192.0.2.201"]}]}`)
	require.NoError(d, d.cluster.Delete(d.Context(), pod))
	charttest.Eventually(d.T, func(t *assert.CollectT) { assert.Len(t, d.registry.listed().GetHosts(), 1) })
}

func refusesAFleet(d *domain) {
	d.config.Side = v1alpha1.SideB
	stop := d.startOperator()
	d.createFleet()
	d.awaitFleet(v1alpha1.Reconciled, "WrongSide", "only the exchange")
	stop()

	d.config.Side = v1alpha1.SideA
	d.changeFleet(`{"slots": [{"number": 2, "addresses": ["2001:db8::1"]}, {"number": 3, "addresses": ["2001:DB8:0::1"]}]}`)
	d.startOperator()
	d.awaitFleet(v1alpha1.Reconciled, "AddressInUse", "slots 2 and 3 both have 2001:db8::1")
	assert.Nil(d, d.registry.listed())
}

func validatesAFleet(d *domain) {
	d.createFleet()
	slot := func(fields string) string { return `{"maxInstances": 1, "slots": [{` + fields + `}]}` }
	for spec, reason := range map[string]string{
		`{"endpoint": "other.example:443"}`:                                         "endpoint cannot change",
		`{"minInstances": 3}`:                                                       "minInstances is above maxInstances",
		`{"maxInstances": 4}`:                                                       "above the number of slots",
		`{"enclave": {"simulated": true}}`:                                          "either sgx, or simulated",
		`{"enclave": {"sgx": null}}`:                                                "either sgx, or simulated",
		`{"enclave": {"sgx": {"pccs": "http://pccs.example"}}}`:                     "must be a URL",
		`{"port": {"interface": "eth1"}}`:                                           "either sriov",
		`{"port": {"hostNetwork": true}}`:                                           "sriov needs no hostNetwork",
		`{"port": {"attachment": null}}`:                                            "mac needs port.attachment",
		`{"port": {"sriov": {"resource": "peering"}}}`:                              "resourcePrefix",
		`{"port": {"sriov": {"hugepageSize": "1Gi"}}}`:                              "whole number of pages",
		`{"port": {"sriov": null, "interface": "eth1,qpairs=9"}}`:                   "an interface's name",
		`{"port": {"sriov": null, "interface": "eth1", "mtu": 9000}}`:               "needs sriov",
		`{"port": {"sriov": null, "interface": "eth1", "hostNetwork": true}}`:       "either from attachment",
		`{"placement": {"storage": null}}`:                                          "storage cannot change",
		slot(`"number": 64, "addresses": ["192.0.2.9"]`):                            "less than or equal to 63",
		slot(`"number": 1, "addresses": ["192.0.2.9"]`):                             "addresses cannot change",
		slot(`"number": 2, "addresses": ["192.0.2.9/24"]`):                          "no prefix length",
		slot(`"number": 2, "addresses": ["192.0.2.9", "192.0.2.8"]`):                "one address for each IP version",
		slot(`"number": 2, "addresses": ["192.0.2.9"], "mac": "01:00:5e:00:00:01"`): "unicast MAC",
	} {
		assert.ErrorContains(d, d.patch(theFleet(), `{"spec": `+spec+`}`), reason, spec)
	}
}
