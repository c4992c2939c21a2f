package controller

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/specs"
)

func (d *domain) scale(pairs specs.Pair) *v1alpha1.RouteServer {
	require.NoError(d, d.patch(&v1alpha1.RouteServer{}, fmt.Sprintf(`{"spec": {"pairs": %d}}`, pairs)))
	return d.await(v1alpha1.Reconciled, "Applied")
}

func (d *domain) startServing(pairs specs.Pair) *v1alpha1.RouteServer {
	d.start()
	d.scale(pairs)
	for pair := range pairs {
		d.runPod(pair, v1alpha1.ServerServing)
	}
	return d.await(v1alpha1.Serving, "AllPairs")
}

func (d *domain) awaitMessage(kind, message string) {
	d.Helper()
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		server := &v1alpha1.RouteServer{}
		require.NoError(t, d.read(server))
		assert.Contains(t, meta.FindStatusCondition(server.Status.Conditions, kind).Message, message)
	})
}

func givesEachPairItsOwn(d *domain) {
	first := d.start().Status.Pairs[0]
	d.registry.reset(15, nil)
	pairs := d.scale(16).Status.Pairs
	require.Len(d, pairs, 16)
	assert.Equal(d, first, pairs[0])
	assert.Equal(d, "pair-15.rs.exchange.example:443", pairs[15].Endpoint)
	d.awaitMessage(v1alpha1.Registered, "pair 15: the other operator has no server")

	keys := map[string]bool{}
	for _, pair := range pairs {
		keys[pair.PublicKey] = true
		assert.Contains(d, d.registry.told(), pair.PublicKey+" "+pair.Endpoint)
		workload := workloadOf(specs.Pair(pair.Pair))
		require.NoError(d, d.read(workload))
		assert.EqualValues(d, 1, workload.Generation)
		assert.NoError(d, d.cluster.Admit(d.T, d.namespace, workload.Spec.Template, workload.Spec.VolumeClaimTemplates))

		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: workload.Spec.Template.Spec.Volumes[0].Projected.Sources[1].Secret.Name}}
		require.NoError(d, d.read(secret))
		assert.Equal(d, workload.Labels, secret.Labels)
	}
	assert.Len(d, keys, 16)

	var budget policyv1.PodDisruptionBudget
	require.NoError(d, d.read(&budget))
	assert.Equal(d, 14, budget.Spec.MinAvailable.IntValue(), "the pair that cannot serve must not block a drain")
	assert.NotContains(d, budget.Spec.Selector.MatchExpressions[0].Values, "15")
}

func updatesOnePairAtATime(d *domain) {
	d.startServing(2)
	d.setImage("broken", 2)
	d.awaitNoPod(specs.Pair(1))
	d.runPod(1, v1alpha1.ServerUnpaired)
	d.awaitMessage(v1alpha1.Available, "pair 0 waits until pair 1 is serving")
	d.await(v1alpha1.Serving, "Degraded")

	d.setImage("mended", 2)
	d.awaitNoPod(specs.Pair(1))
	d.awaitMessage(v1alpha1.Available, "pair 0 waits until the server of pair 1 is up")
	require.NoError(d, d.read(podOf(specs.Pair(0))))
	d.runPod(1, v1alpha1.ServerServing)
	d.awaitNoPod(specs.Pair(0))
	d.runPod(0, v1alpha1.ServerServing)
	d.await(v1alpha1.Available, "Listening")
}

func scalesDownOnePairAtATime(d *domain) {
	keys := d.startServing(3).Status.Pairs
	told := func() int { return strings.Count(d.registry.told(), "\n") + 1 }
	d.runPod(0, v1alpha1.ServerUnpaired)
	d.scale(1)
	d.awaitMessage(v1alpha1.Registered, "waits until pair 0 is serving")
	assert.Equal(d, 3, told())

	d.runPod(0, v1alpha1.ServerServing)
	d.awaitMessage(v1alpha1.Registered, "pair 1 waits until the agents have left pair 2")
	assert.Equal(d, 2, told())
	require.NoError(d, d.read(workloadOf(specs.Pair(2))))

	twoMinutesPass := client.RawPatch(types.JSONPatchType, []byte(`[{"op": "replace", "path": "/status/pairs/2/handOverUntil", "value": "2000-01-01T00:00:00Z"}]`))
	require.NoError(d, d.cluster.Status().Patch(d.Context(), d.named(&v1alpha1.RouteServer{}), twoMinutesPass))
	assert.Len(d, d.await(v1alpha1.Registered, "Listed").Status.Pairs, 2)
	assert.Equal(d, 1, told())
	assert.True(d, apierrors.IsNotFound(d.read(workloadOf(specs.Pair(2)))))
	require.NoError(d, d.read(workloadOf(specs.Pair(1))))

	for index, pair := range d.scale(3).Status.Pairs {
		assert.Equal(d, keys[index].PublicKey, pair.PublicKey)
	}
	assert.Equal(d, 3, told())
}
