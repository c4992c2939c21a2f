package controller

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
	"ixward/operators/internal/specs"
)

func TestOperator(t *testing.T) {
	log.SetLogger(logr.Discard())
	demandInterval, joinGrace, linkInterval = 500*time.Millisecond, 2*time.Second, 100*time.Millisecond
	cluster := charttest.StartCluster(t)
	for name, test := range map[string]func(*domain){
		"runs a server":                    runsAServer,
		"warns of no RPKI":                 warnsOfNoRPKI,
		"gives each pair its own":          givesEachPairItsOwn,
		"updates one pair at a time":       updatesOnePairAtATime,
		"scales down one pair at a time":   scalesDownOnePairAtATime,
		"repairs drift":                    repairsDrift,
		"keeps a key":                      keepsAKey,
		"replaces only a deleted key":      replacesOnlyADeletedKey,
		"keeps the registry true":          keepsTheRegistryTrue,
		"takes up a renewed certificate":   takesUpARenewedCertificate,
		"refuses the other side":           refusesTheOtherSide,
		"reports what Kubernetes refuses":  reportsWhatKubernetesRefuses,
		"hands over to a waiting operator": handsOver,
		"touches nothing else":             touchesNothingElse,
		"runs a fleet":                     runsAFleet,
		"says why no node fits":            saysWhyNoNodeFits,
		"scales a fleet":                   scalesAFleet,
		"updates a fleet":                  updatesAFleet,
		"keeps a removed slot listed":      keepsARemovedSlotListed,
		"replaces one that cannot join":    replacesAnInstanceThatCannotJoin,
		"refuses a fleet":                  refusesAFleet,
		"fleet validation":                 validatesAFleet,
		"runs processors":                  runsProcessors,
		"updates one host at a time":       updatesOneHostAtATime,
		"refuses the other role":           refusesTheOtherRole,
		"SplitBox validation":              validatesASplitBox,
		"keeps a link":                     keepsALink,
		"hands a link over":                handsALinkOver,
		"removes a release's links":        removesAReleasesLinks,
		"Surelink validation":              validatesASurelink,
		"validation":                       validates,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newDomain(t, cluster))
		})
	}
}

func owned() []client.Object {
	return []client.Object{&corev1.ConfigMap{}, &corev1.Service{}, &policyv1.PodDisruptionBudget{}, &appsv1.StatefulSet{}}
}

func keySecret() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: specs.Pair(0).KeySecretName()}}
}

func runsAServer(d *domain) {
	server := d.start()
	assert.Equal(d, server.Status.Pairs[0].PublicKey+" rs.exchange.example:443", d.registry.told())
	d.awaitEvent("KeyCreated")
	for _, object := range owned() {
		require.NoError(d, d.read(object))
		assert.True(d, metav1.IsControlledBy(object, server))
	}
	var workload appsv1.StatefulSet
	require.NoError(d, d.read(&workload))
	assert.NoError(d, d.cluster.Admit(d.T, d.namespace, workload.Spec.Template, workload.Spec.VolumeClaimTemplates))
	assert.True(d, *workload.Spec.Template.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem)

	d.await(v1alpha1.Available, "RollingOut")
	d.runPod(0, v1alpha1.ServerDown)
	d.await(v1alpha1.Available, "PodNotReady")
	d.runPod(0, v1alpha1.ServerUnpaired)
	d.await(v1alpha1.Available, "Listening")
	d.await(v1alpha1.Serving, "NoPair")
	d.runPod(0, v1alpha1.ServerServing)
	d.await(v1alpha1.Serving, "AllPairs")
	require.NoError(d, d.read(&workload))
	assert.EqualValues(d, 1, workload.Generation, "the operator wrote without need")

	d.setImage("next", 1)
	d.awaitNoPod(specs.Pair(0))
	d.await(v1alpha1.Available, "RollingOut")
	assert.Equal(d, "next", d.runPod(0, v1alpha1.ServerServing).Spec.Containers[0].Image)
	d.await(v1alpha1.Available, "Listening")
}

func warnsOfNoRPKI(d *domain) {
	server := d.start()
	assert.Contains(d, d.awaitEvent("NoRPKICache")[0], "accept RPKI-invalid routes")
	require.NoError(d, d.patch(server, `{"spec": {"rpki": {"caches": ["rtr.example:323"]}}}`))
	d.await(v1alpha1.RPKIConfigured, "CachesConfigured")
	require.NoError(d, d.patch(server, `{"spec": {"filters": {"disabled": ["rpki"]}}}`))
	d.await(v1alpha1.RPKIConfigured, "RPKIFilterDisabled")
}

func repairsDrift(d *domain) {
	d.start()
	require.NoError(d, d.patch(&appsv1.StatefulSet{}, `{"spec": {"replicas": 2}}`))
	require.NoError(d, d.patch(&corev1.Service{}, `{"spec": {"selector": {"other": "pods"}}}`))
	require.NoError(d, d.patch(&corev1.ConfigMap{}, `{"data": null}`))
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		workload, service, config := &appsv1.StatefulSet{}, &corev1.Service{}, &corev1.ConfigMap{}
		for _, object := range []client.Object{workload, service, config} {
			require.NoError(t, d.read(object))
		}
		assert.EqualValues(t, 1, *workload.Spec.Replicas)
		assert.Equal(t, scheduling.Labels("route-server"), service.Spec.Selector)
		assert.NotEmpty(t, config.Data)
	})
	assert.Contains(d, d.awaitEvent("DriftRepaired")[0], `"someone"`)

	for _, object := range owned() {
		require.NoError(d, d.cluster.Delete(d.Context(), d.named(object)))
		charttest.Eventually(d.T, func(t *assert.CollectT) { assert.NoError(t, d.read(object)) })
	}
}

func keepsAKey(d *domain) {
	secret, err := specs.NewKey(nil)
	require.NoError(d, err)
	public, err := specs.PublicKey(secret)
	require.NoError(d, err)
	secret.Name = specs.Pair(0).KeySecretName()
	d.create(secret)
	server := d.start()
	assert.Equal(d, base64.StdEncoding.EncodeToString(public), server.Status.Pairs[0].PublicKey)

	require.NoError(d, d.cluster.Delete(d.Context(), server))
	d.create(d.chartsServer())
	assert.Equal(d, server.Status.Pairs[0].PublicKey, d.await(v1alpha1.Registered, "Listed").Status.Pairs[0].PublicKey)
}

func replacesOnlyADeletedKey(d *domain) {
	damaged := keySecret()
	damaged.Data = map[string][]byte{"wrong.key": []byte("precious")}
	d.create(damaged)
	d.startOperator()
	d.create(d.chartsServer())
	d.await(v1alpha1.Reconciled, "KeyInvalid")
	require.NoError(d, d.cluster.Delete(d.Context(), damaged, client.Preconditions{ResourceVersion: &damaged.ResourceVersion}))
	first := d.await(v1alpha1.Registered, "Listed").Status.Pairs[0].PublicKey

	require.NoError(d, d.cluster.Delete(d.Context(), d.named(keySecret())))
	d.awaitEvent("KeyChanged")
	second := d.await(v1alpha1.Registered, "Listed").Status.Pairs[0].PublicKey
	assert.NotEqual(d, first, second)
	assert.Contains(d, d.registry.told(), second)
	var workload appsv1.StatefulSet
	require.NoError(d, d.read(&workload))
	assert.Equal(d, second, workload.Spec.Template.Annotations["ixward.io/public-key"])
}

func keepsTheRegistryTrue(d *domain) {
	d.registry.reset(0, status.Error(codes.Unavailable, "the database is down"))
	d.startOperator()
	d.create(d.chartsServer())
	server := d.await(v1alpha1.Registered, "RegistryFailed")
	assert.True(d, meta.IsStatusConditionTrue(server.Status.Conditions, v1alpha1.Reconciled))
	assert.Contains(d, d.awaitEvent("RegistryFailed")[0], "the database is down")

	d.registry.reset(0, nil)
	d.await(v1alpha1.Registered, "AwaitingDirectory")
	d.registry.reset(1, nil)
	require.NoError(d, d.patch(server, `{"spec": {"endpoint": "new.example:443"}}`))
	d.await(v1alpha1.Registered, "Listed")

	// As after a restore, with no change in the cluster.
	d.registry.reset(1, nil)
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		assert.Equal(t, server.Status.Pairs[0].PublicKey+" new.example:443", d.registry.told())
	})
}

func takesUpARenewedCertificate(d *domain) {
	d.mountCertificate(charttest.Example("exchange").Render(d.T, d.namespace))
	d.startOperator()
	d.create(d.chartsServer())
	assert.Contains(d, d.awaitEvent("RegistryFailed")[0], "unknown authority")
	d.mountCertificate(d.objects)
	d.await(v1alpha1.Registered, "Listed")
}

func refusesTheOtherSide(d *domain) {
	server := d.chartsServer()
	server.Spec.Side = v1alpha1.SideB
	d.create(server)
	d.startOperator()
	d.await(v1alpha1.Reconciled, "WrongSide")
	for _, object := range append(owned(), keySecret()) {
		assert.True(d, apierrors.IsNotFound(d.read(object)))
	}
	assert.Empty(d, d.registry.told())
}

func reportsWhatKubernetesRefuses(d *domain) {
	server := d.start()
	require.NoError(d, d.patch(server, `{"spec": {"scheduling": {"nodeSelector": {"not a label": "x"}}}}`))
	d.await(v1alpha1.Reconciled, "ApplyFailed")
	assert.Contains(d, d.awaitEvent("ApplyFailed")[0], "not a label")
	require.NoError(d, d.patch(server, `{"spec": {"scheduling": null}}`))
	d.await(v1alpha1.Reconciled, "Applied")
}

func handsOver(d *domain) {
	holder := func() string {
		lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: operatorName}}
		require.NoError(d, d.read(lease))
		return *lease.Spec.HolderIdentity
	}
	stop := d.startOperator()
	d.create(d.chartsServer())
	server := d.await(v1alpha1.Registered, "Listed")
	first := holder()

	d.startOperator()
	stop()
	require.NoError(d, d.patch(server, `{"spec": {"staleTime": "1h"}}`))
	d.await(v1alpha1.Reconciled, "Applied")
	assert.NotContains(d, []string{"", first}, holder())
}

func touchesNothingElse(d *domain) {
	operator, err := client.New(d.cluster.As(d.T, d.namespace, operatorName), client.Options{})
	require.NoError(d, err)
	for _, err := range []error{
		operator.Get(d.Context(), client.ObjectKey{Namespace: d.namespace, Name: "ixward-root-key"}, &corev1.Secret{}),
		operator.Get(d.Context(), client.ObjectKey{Namespace: "default", Name: specs.Pair(0).KeySecretName()}, &corev1.Secret{}),
		operator.List(d.Context(), &corev1.SecretList{}, client.InNamespace(d.namespace)),
		operator.Delete(d.Context(), d.named(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "ixward-postgresql-0"}})),
		operator.Delete(d.Context(), d.named(&appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "ixward-postgresql"}})),
		operator.Update(d.Context(), d.named(keySecret())),
		operator.Delete(d.Context(), d.named(keySecret())),
	} {
		assert.True(d, apierrors.IsForbidden(err), err)
	}
}
