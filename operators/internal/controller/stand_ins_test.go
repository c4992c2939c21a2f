package controller

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/specs"
	directoryv1 "ixward/proto/go/directory/v1"
	registryv1 "ixward/proto/go/registry/v1"
)

// registry records the last servers that it was told of. Its directory has those for which the partner has a server.
type registry struct {
	registryv1.UnimplementedRegistryServiceServer
	sync.Mutex
	servers      []string
	partnerPairs uint32
	failure      error
	fleet        *directoryv1.FilterFleet
	hosts        *registryv1.SetSplitboxHostsRequest
	// unsigned holds SplitBox's hosts back from the directory.
	unsigned bool
}

func (r *registry) ReplaceRouteServers(
	_ context.Context, request *registryv1.ReplaceRouteServersRequest,
) (*registryv1.ReplaceRouteServersResponse, error) {
	r.Lock()
	defer r.Unlock()
	var pairs []uint32
	r.servers = nil
	for _, server := range request.GetServers() {
		r.servers = append(r.servers, base64.StdEncoding.EncodeToString(server.GetKey())+" "+server.GetEndpoint())
		if server.GetPair() < r.partnerPairs {
			pairs = append(pairs, server.GetPair())
		}
	}
	return &registryv1.ReplaceRouteServersResponse{ListedPairs: pairs, DirectoryPairs: pairs}, r.failure
}

// reset forgets the servers, and sets the answer.
func (r *registry) reset(partnerPairs uint32, failure error) {
	r.Lock()
	defer r.Unlock()
	r.servers, r.partnerPairs, r.failure = nil, partnerPairs, failure
}

func (r *registry) told() string {
	r.Lock()
	defer r.Unlock()
	return strings.Join(r.servers, "\n")
}

// The rest plays the StatefulSet controller and the kubelet, which this cluster lacks.

// A place is a pair or a slot.
type place interface {
	Name() string
	PodName() string
}

func workloadOf(pair place) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: pair.Name()}}
}

func podOf(pair place) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: pair.PodName()}}
}

// notice has a StatefulSet's status catch up with its spec.
func (d *domain) notice(pair place) *appsv1.StatefulSet {
	workload := workloadOf(pair)
	require.NoError(d, d.read(workload))
	status := fmt.Sprintf(`{"status": {"replicas": 1, "observedGeneration": %d, "updateRevision": "r%[1]d"}}`, workload.Generation)
	require.NoError(d, d.cluster.Status().Patch(d.Context(), workload, client.RawPatch(client.Merge.Type(), []byte(status))))
	return workload
}

// runPod makes a pair's pod if there is none, and brings it to a state.
func (d *domain) runPod(pair specs.Pair, state v1alpha1.ServerState) *corev1.Pod {
	return d.runPodIn(pair, state)
}

func (d *domain) runPodIn(pair place, state v1alpha1.ServerState) *corev1.Pod {
	workload, pod := d.notice(pair), podOf(pair)
	if apierrors.IsNotFound(d.read(pod)) {
		pod.Labels, pod.Spec = workload.Spec.Template.Labels, workload.Spec.Template.Spec
		pod.Labels[appsv1.StatefulSetRevisionLabel] = workload.Status.UpdateRevision
		for _, claim := range workload.Spec.VolumeClaimTemplates {
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: claim.Name})
		}
		d.create(pod)
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
	if state == v1alpha1.ServerServing {
		ready.Status = corev1.ConditionTrue
	}
	pod.Status.Conditions = []corev1.PodCondition{ready}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "route-server", Started: new(state != v1alpha1.ServerDown)}}
	require.NoError(d, d.cluster.Status().Update(d.Context(), pod))
	return pod
}

// setImage changes the spec, and has the first few StatefulSets notice.
func (d *domain) setImage(image string, pairs specs.Pair) {
	require.NoError(d, d.patch(&v1alpha1.RouteServer{}, `{"spec": {"image": "`+image+`"}}`))
	d.await(v1alpha1.Reconciled, "Applied")
	for pair := range pairs {
		d.notice(pair)
	}
}

func (d *domain) awaitNoPod(pair place) {
	d.Helper()
	charttest.Eventually(d.T, func(t *assert.CollectT) { assert.True(t, apierrors.IsNotFound(d.read(podOf(pair)))) })
}
