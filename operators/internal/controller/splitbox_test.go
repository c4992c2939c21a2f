package controller

import (
	"context"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/specs"
	registryv1 "ixward/proto/go/registry/v1"
)

var chartsHosts = []specs.Host{0, 1, 7}

func (r *registry) SetSplitboxHosts(_ context.Context, request *registryv1.SetSplitboxHostsRequest) (*registryv1.SetSplitboxHostsResponse, error) {
	r.Lock()
	defer r.Unlock()
	r.hosts = request
	return &registryv1.SetSplitboxHostsResponse{Listed: !r.unsigned}, r.failure
}

func (r *registry) listedHosts() *registryv1.SetSplitboxHostsRequest {
	r.Lock()
	defer r.Unlock()
	return r.hosts
}

func (r *registry) sign(signs bool) {
	r.Lock()
	defer r.Unlock()
	r.unsigned = !signs
}

// createProcessors makes the SplitBox of the partner's chart, with its Role.
func (d *domain) createProcessors() *v1alpha1.SplitBox {
	objects := charttest.Example("partner-splitbox").Render(d.T, d.namespace)
	d.grant(objects, "splitbox")
	box := charttest.Get[v1alpha1.SplitBox](d.T, objects, "SplitBox", v1alpha1.SplitBoxName)
	d.create(box)
	return box
}

func (d *domain) startProcessors() *v1alpha1.SplitBox {
	d.config.Side = v1alpha1.SideB
	d.admitPrivileged()
	box := d.createProcessors()
	d.startOperator()
	d.awaitCondition(box, v1alpha1.Registered, "Listed", "")
	return box
}

func (d *domain) changeSplitBox(spec string) error {
	return d.patch(&v1alpha1.SplitBox{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.SplitBoxName}}, `{"spec": `+spec+`}`)
}

func runsProcessors(d *domain) {
	box := d.startProcessors()
	listed := d.registry.listedHosts()
	assert.Equal(d, registryv1.SplitboxRole_SPLITBOX_ROLE_PROCESSOR, listed.GetRole())
	require.Len(d, listed.GetHosts(), 3)
	assert.Equal(d, "slot-7.splitbox.partner.example:443", listed.GetHosts()[2].GetServer().GetEndpoint())
	assert.Equal(d, [][]byte{{192, 0, 2, 227}}, listed.GetHosts()[2].GetAddresses())
	assert.NotEqual(d, listed.GetHosts()[0].GetServer().GetKey(), listed.GetHosts()[1].GetServer().GetKey())
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: box.Name}}
	require.NoError(d, d.read(budget))
	assert.Equal(d, 2, budget.Spec.MinAvailable.IntValue())

	assert.Equal(d, corev1.PodQOSGuaranteed, d.runPodIn(specs.Host(0), v1alpha1.ServerServing).Status.QOSClass)
	d.runPodIn(specs.Host(1), v1alpha1.ServerUnpaired)
	d.runPodIn(specs.Host(7), v1alpha1.ServerDown)
	d.awaitCondition(box, v1alpha1.Available, "TooFewInstances", "1 serve, and a member needs at least 2: slot 1 is Joining")
	d.runPodIn(specs.Host(1), v1alpha1.ServerServing)
	d.awaitCondition(box, v1alpha1.Available, "Degraded", "slot 7 is Starting")

	d.registry.sign(false)
	require.NoError(d, d.changeSplitBox(`{"slots": [{"number": 0, "addresses": ["192.0.2.220", "2001:db8::220"], "mac": "02:00:5e:00:53:20"},
		{"number": 1, "addresses": ["192.0.2.221"]}]}`))
	d.awaitCondition(box, v1alpha1.Registered, "AwaitingDirectory", "")
	assert.Len(d, d.registry.listedHosts().GetHosts(), 2)
	require.NoError(d, d.read(workloadOf(specs.Host(7))), "a host stopped while the directory still sent members to it")
	d.registry.sign(true)
	d.awaitCondition(box, v1alpha1.Registered, "Listed", "")
	assert.True(d, apierrors.IsNotFound(d.read(workloadOf(specs.Host(7)))))
	d.awaitCondition(box, v1alpha1.Available, "Serving", "all 2 serve")
	assert.EqualValues(d, 1, d.notice(specs.Host(0)).Generation, "a change of slots replaced another's pod")

	require.NoError(d, d.cluster.Delete(d.Context(), box))
	charttest.Eventually(d.T, func(t *assert.CollectT) { assert.Empty(t, d.registry.listedHosts().GetHosts()) })
}

func updatesOneHostAtATime(d *domain) {
	box := d.startProcessors()
	for _, host := range chartsHosts {
		d.runPodIn(host, v1alpha1.ServerServing)
	}
	setImage := func(image string) {
		require.NoError(d, d.changeSplitBox(`{"image": "`+image+`"}`))
		d.awaitCondition(box, v1alpha1.Reconciled, "Applied", "")
		d.notice(specs.Host(7))
		d.awaitNoPod(specs.Host(7))
		d.notice(specs.Host(0))
		d.notice(specs.Host(1))
	}
	setImage("broken")
	d.runPodIn(specs.Host(7), v1alpha1.ServerUnpaired)
	d.awaitCondition(box, v1alpha1.Available, "RollingOut", "slot 1 waits until slot 7 serves, which is Joining")
	assert.EqualValues(d, 2, box.Status.Serving)

	setImage("mended")
	assert.Equal(d, "mended", d.runPodIn(specs.Host(7), v1alpha1.ServerServing).Spec.Containers[0].Image)
	d.awaitNoPod(specs.Host(1))
	d.awaitCondition(box, v1alpha1.Available, "RollingOut", "slot 0 waits until slot 1 serves")
	assert.NoError(d, d.read(podOf(specs.Host(0))))
}

func refusesTheOtherRole(d *domain) {
	box := d.createProcessors()
	stop := d.startOperator()
	d.awaitCondition(box, v1alpha1.Reconciled, "WrongSide", "may have the role entry alone")
	stop()

	d.config.Side = v1alpha1.SideB
	require.NoError(d, d.changeSplitBox(`{"slots": [{"number": 2, "addresses": ["2001:db8::1"]}, {"number": 3, "addresses": ["2001:DB8:0::1"]}]}`))
	d.startOperator()
	d.awaitCondition(box, v1alpha1.Reconciled, "AddressInUse", "slots 2 and 3 both have 2001:db8::1")
	assert.Nil(d, d.registry.listedHosts())
	assert.True(d, apierrors.IsNotFound(d.read(workloadOf(specs.Host(0)))))
}

func validatesASplitBox(d *domain) {
	box := d.createProcessors()
	const slot = `{"number": 2, "addresses": ["192.0.2.9"]}`
	for spec, reason := range map[string]string{
		`{"role": "entry"}`:                 "role cannot change",
		`{"endpoint": "other.example:443"}`: "endpoint cannot change",
		`{"slots": [` + slot + `]}`:         "at least two processors",
		`{"port": {"mtu": 1400}}`:           "at least 1500",
		`{"port": {"attachment": null}}`:    "mac needs port.attachment",
		`{"slots": [` + slot + `, {"number": 16, "addresses": ["192.0.2.8"]}]}`: "0 to 15",
		`{"slots": [` + slot + `, {"number": 1, "addresses": ["192.0.2.8"]}]}`:  "addresses cannot change",
		`{"partner": {"rootKey": "` + string(box.Spec.Exchange.RootKey) + `"}}`: "both entries and processors",
	} {
		assert.ErrorContains(d, d.changeSplitBox(spec), reason, spec)
	}
	second := &v1alpha1.SplitBox{ObjectMeta: metav1.ObjectMeta{Namespace: d.namespace, Name: "second"}, Spec: box.Spec}
	assert.ErrorContains(d, d.cluster.Create(d.Context(), second), "a namespace has one role")
}
