package controller

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	registryv1 "ixward/proto/go/registry/v1"
)

// domain is a namespace with the chart's Role, certificates and operator configuration.
type domain struct {
	*testing.T
	cluster   *charttest.Cluster
	namespace string
	objects   charttest.Objects
	config    Config
	registry  *registry
	placement *placement
}

func newDomain(t *testing.T, cluster *charttest.Cluster) *domain {
	d := &domain{T: t, cluster: cluster, namespace: cluster.Namespace(t), registry: &registry{partnerPairs: v1alpha1.MaxPairs}}
	d.objects = charttest.Example("exchange-fleet").Render(t, d.namespace)
	d.grant(d.objects, "")

	path := filepath.Join(t.TempDir(), "operator.yaml")
	text := charttest.Get[corev1.ConfigMap](t, d.objects, "ConfigMap", operatorName).Data["operator.yaml"]
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	var err error
	d.config, err = LoadConfig(path)
	require.NoError(t, err)

	listener := charttest.Listen(t)
	d.config.Monitoring, d.config.Registry.Endpoint, d.config.Registry.TLSFolder = "127.0.0.1:0", listener.Addr().String(), t.TempDir()
	d.mountCertificate(d.objects)
	server := grpc.NewServer(charttest.MutualTLS(t, charttest.Get[corev1.Secret](t, d.objects, "Secret", "ixward-registry-tls")))
	registryv1.RegisterRegistryServiceServer(server, d.registry)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	d.startPlacement()
	return d
}

// grant makes the roles and bindings whose names have some text.
func (d *domain) grant(objects charttest.Objects, text string) {
	for _, object := range objects {
		if strings.Contains(object.GetKind(), "Role") && strings.Contains(object.GetName(), text) {
			require.NoError(d, d.cluster.Create(d.Context(), object))
		}
	}
}

func (d *domain) admitPrivileged() {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.namespace}}
	require.NoError(d, d.patch(namespace, `{"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}}`))
}

func (d *domain) mountCertificate(objects charttest.Objects) {
	charttest.Mount(d.T, d.config.Registry.TLSFolder, charttest.Get[corev1.Secret](d.T, objects, "Secret", "ixward-operator-tls").Data)
}

// startOperator runs an operator as the chart's service account, until the result is called or the test ends.
func (d *domain) startOperator() (stop func()) {
	credentials, config := d.cluster.As(d.T, d.namespace, operatorName), d.config
	return d.background(func(ctx context.Context) error { return Run(ctx, credentials, config) })
}

func (d *domain) background(work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(d.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(d, work(ctx)) })
	stop = func() {
		cancel()
		running.Wait()
	}
	d.Cleanup(stop)
	return stop
}

// chartsServer is the RouteServer that the chart renders.
func (d *domain) chartsServer() *v1alpha1.RouteServer {
	return charttest.Get[v1alpha1.RouteServer](d.T, d.objects, "RouteServer", v1alpha1.RouteServerName)
}

// start has an operator bring up the chart's RouteServer.
func (d *domain) start() *v1alpha1.RouteServer {
	d.startOperator()
	d.create(d.chartsServer())
	return d.await(v1alpha1.Registered, "Listed")
}

func (d *domain) create(object client.Object) {
	object.SetNamespace(d.namespace)
	require.NoError(d, d.cluster.Create(d.Context(), object))
}

// read fills object from the cluster. Without a name, it is the route server's.
func (d *domain) read(object client.Object) error {
	return d.cluster.Get(d.Context(), client.ObjectKeyFromObject(d.named(object)), object)
}

func (d *domain) patch(object client.Object, patch string) error {
	return d.cluster.Patch(d.Context(), d.named(object), client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner("someone"))
}

func (d *domain) named(object client.Object) client.Object {
	object.SetNamespace(d.namespace)
	if object.GetName() == "" {
		object.SetName(v1alpha1.RouteServerName)
	}
	return object
}

// await returns the server once the condition has this reason for the current spec.
func (d *domain) await(kind, reason string) (server *v1alpha1.RouteServer) {
	d.Helper()
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		server = &v1alpha1.RouteServer{}
		require.NoError(t, d.read(server))
		condition := meta.FindStatusCondition(server.Status.Conditions, kind)
		require.NotNil(t, condition)
		assert.Equal(t, reason, condition.Reason, "%+v", server.Status)
		assert.Equal(t, server.Generation, condition.ObservedGeneration)
		assert.Equal(t, server.Generation, server.Status.ObservedGeneration)
	})
	return server
}

// awaitCondition fills a resource once a condition has this reason for the current spec, and its message has this text.
func (d *domain) awaitCondition(owner resource, kind, reason, text string) (message string) {
	d.Helper()
	status := reflect.ValueOf(owner).Elem().FieldByName("Status")
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		status.SetZero()
		require.NoError(t, d.read(owner))
		condition := meta.FindStatusCondition(*owner.Conditions(), kind)
		require.NotNil(t, condition)
		assert.Equal(t, reason, condition.Reason, "%+v", status)
		assert.Contains(t, condition.Message, text)
		assert.Equal(t, owner.GetGeneration(), condition.ObservedGeneration)
		message = condition.Message
	})
	return message
}

// awaitEvent returns the notes of the events with this reason, once there is one.
func (d *domain) awaitEvent(reason string) (notes []string) {
	d.Helper()
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		var events eventsv1.EventList
		require.NoError(t, d.cluster.List(d.Context(), &events, client.InNamespace(d.namespace)))
		for _, event := range events.Items {
			if event.Reason == reason {
				notes = append(notes, event.Note)
			}
		}
		assert.NotEmpty(t, notes, reason)
	})
	return notes
}
