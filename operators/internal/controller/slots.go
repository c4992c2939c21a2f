package controller

// What the filter's slots and SplitBox's have in common.

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

// holders has the number of the slot that each address belongs to.
type holders map[netip.Addr]int32

// claim refuses an address that another slot has, however it is written.
func claim[Text ~string](taken holders, slot int32, addresses []Text) error {
	for _, text := range addresses {
		address, err := netip.ParseAddr(string(text))
		if err != nil {
			return fmt.Errorf("slot %d: %w", slot, err)
		}
		if holder, found := taken[address]; found {
			return fmt.Errorf("slots %d and %d both have %s", holder, slot, address)
		}
		taken[address] = slot
	}
	return nil
}

// packed gives addresses that claim has accepted in the directory's form.
func packed[Text ~string](addresses []Text) (all [][]byte) {
	for _, address := range addresses {
		all = append(all, netip.MustParseAddr(string(address)).AsSlice())
	}
	return all
}

// instanceState takes what a slot has, either of which may be nil, and whether members can use a pod that listens.
func instanceState(workload *appsv1.StatefulSet, pod *corev1.Pod, live bool) v1alpha1.InstanceState {
	switch {
	case pod == nil && workload == nil:
		return v1alpha1.InstanceIdle
	case pod == nil:
		return v1alpha1.InstanceStarting
	case workload == nil || !pod.DeletionTimestamp.IsZero():
		return v1alpha1.InstanceDraining
	case schedulersComplaint(pod) != "":
		return v1alpha1.InstanceUnschedulable
	case stateOf(pod) == v1alpha1.ServerDown:
		return v1alpha1.InstanceStarting
	case live:
		return v1alpha1.InstanceServing
	default:
		return v1alpha1.InstanceJoining
	}
}

// outdated is false until the StatefulSet's controller has seen the spec, since a pod could come back as it was.
func outdated(workload *appsv1.StatefulSet, pod *corev1.Pod) bool {
	return pod != nil && workload != nil && observed(workload) && pod.Labels[appsv1.StatefulSetRevisionLabel] != workload.Status.UpdateRevision
}

func observed(workload *appsv1.StatefulSet) bool {
	return workload.Status.ObservedGeneration == workload.Generation
}

func schedulersComplaint(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return condition.Message
		}
	}
	return ""
}

// A seat is a slot as the scheduler has left it. It may have no pod.
type seat struct {
	number   int32
	state    v1alpha1.InstanceState
	workload string
	pod      *corev1.Pod
}

// setScheduled names the first slot without a node. apart explains the resource's own rule on sharing nodes, if any.
func (r *cluster) setScheduled(ctx context.Context, owner resource, seats []seat, apart string) {
	for _, seat := range seats {
		switch {
		case seat.state == v1alpha1.InstanceUnschedulable:
			set(owner, v1alpha1.Scheduled, false, "NoNode", fmt.Sprintf("slot %d fits no node: %s", seat.number, r.whyNoNode(ctx, seat.pod, apart)))
			return
		case seat.state == v1alpha1.InstanceStarting && (seat.pod == nil || seat.pod.Spec.NodeName == ""):
			set(owner, v1alpha1.Scheduled, false, "Starting", fmt.Sprintf(
				"slot %d has no pod on a node yet; if that lasts, see the events of the StatefulSet %s: Pod Security admits it only at the level privileged",
				seat.number, seat.workload))
			return
		}
	}
	set(owner, v1alpha1.Scheduled, true, "OnNodes", "every instance has a node")
}

func (r *cluster) whyNoNode(ctx context.Context, pod *corev1.Pod, apart string) string {
	complaint := schedulersComplaint(pod)
	// Pods on a node's own network collide on their ports before the scheduler looks at affinity.
	if apart != "" && (strings.Contains(complaint, "anti-affinity") || strings.Contains(complaint, "free ports")) {
		complaint = fmt.Sprintf("%s. The scheduler says: %s", apart, complaint)
	}
	var nodes corev1.NodeList
	// From the API server's cache.
	if err := r.client.List(ctx, &nodes, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}); err != nil {
		return fmt.Sprintf("%s (cannot say more: %v)", complaint, err)
	}
	if lacking := scheduling.Lacking(&pod.Spec, nodes.Items); lacking != "" {
		return lacking
	}
	return complaint
}

// setListed takes what the registry was told of, as a whole and in its parts, and the answer.
func setListed(owner resource, whole, parts string, listed bool, unreachable error) {
	switch {
	case unreachable != nil:
		set(owner, v1alpha1.Registered, false, "RegistryFailed", unreachable.Error())
	case !listed:
		set(owner, v1alpha1.Registered, false, "AwaitingDirectory", "both operators have yet to sign a directory with "+whole)
	default:
		set(owner, v1alpha1.Registered, true, "Listed", "the directory lists "+parts)
	}
}
