package controller

import (
	"cmp"
	"context"
	"fmt"

	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scaling"
	"ixward/operators/internal/scheduling"
	"ixward/operators/internal/specs"
)

// fleetProgress are the conditions that a reconciliation sets after Reconciled.
var fleetProgress = []string{v1alpha1.Registered, v1alpha1.Scheduled, v1alpha1.Available, v1alpha1.Capacity}

func setEnclave(fleet *v1alpha1.FilterFleet) {
	if fleet.Spec.Enclave.Simulated {
		fleet.Status.Enclave = "simulated"
		set(fleet, v1alpha1.Confidential, false, "Simulated", "the enclaves are simulated, so the exchange can read members' rules and forge audits")
	} else {
		fleet.Status.Enclave = "sgx"
		set(fleet, v1alpha1.Confidential, true, "SGX", "new instances run in SGX enclaves, which each member attests for itself")
	}
}

func setFleetRegistered(fleet *v1alpha1.FilterFleet, listed bool, unreachable error) {
	switch {
	case unreachable != nil:
		set(fleet, v1alpha1.Registered, false, "RegistryFailed", unreachable.Error())
	case !listed:
		set(fleet, v1alpha1.Registered, false, "AwaitingDirectory", "both operators have yet to sign a directory with this fleet")
	default:
		set(fleet, v1alpha1.Registered, true, "Listed", "the directory lists placement and every slot")
	}
}

func (r *fleetReconciler) setScheduled(ctx context.Context, fleet *v1alpha1.FilterFleet, found *survey) {
	for _, slot := range fleet.Status.Slots {
		switch pod := found.pods[slot.Number]; {
		case slot.State == v1alpha1.InstanceUnschedulable:
			set(fleet, v1alpha1.Scheduled, false, "NoNode", fmt.Sprintf("slot %d fits no node: %s", slot.Number, r.whyNoNode(ctx, pod)))
			return
		case slot.State == v1alpha1.InstanceStarting && slot.Node == "":
			set(fleet, v1alpha1.Scheduled, false, "Starting", fmt.Sprintf(
				"slot %d has no pod on a node yet; if that lasts, see the events of the StatefulSet %s: Pod Security admits a filter only at the level privileged",
				slot.Number, specs.Slot(slot.Number).Name()))
			return
		}
	}
	set(fleet, v1alpha1.Scheduled, true, "OnNodes", "every instance has a node")
}

func (r *fleetReconciler) whyNoNode(ctx context.Context, pod *corev1.Pod) string {
	var nodes corev1.NodeList
	// From the API server's cache.
	if err := r.client.List(ctx, &nodes, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}); err != nil {
		return fmt.Sprintf("%s (cannot say more: %v)", schedulersComplaint(pod), err)
	}
	return cmp.Or(scheduling.Lacking(&pod.Spec, nodes.Items), schedulersComplaint(pod))
}

func setFleetAvailable(fleet *v1alpha1.FilterFleet, found *survey, step scaling.Step) {
	serving := found.Count(func(i scaling.Instance) bool { return i.State == v1alpha1.InstanceServing })
	changing := found.Count(func(i scaling.Instance) bool {
		return i.Kept && (i.Outdated || i.Removed || !observed(found.workloads[i.Slot]))
	})
	fleet.Status.Serving, fleet.Status.Wanted = int32(serving), int32(found.Wanted())
	switch {
	case step.Stop != nil && changing > 0:
		set(fleet, v1alpha1.Available, false, "RollingOut", fmt.Sprintf("draining slot %d: %s", step.Stop.Slot, step.Reason))
	case len(step.Start) == 0 && step.Stop == nil && step.Reason != "":
		set(fleet, v1alpha1.Available, false, "RollingOut", step.Reason)
	case changing > 0:
		set(fleet, v1alpha1.Available, false, "RollingOut", "instances are being made or replaced")
	case serving < found.Min:
		set(fleet, v1alpha1.Available, false, "TooFewInstances", fmt.Sprintf("%d serve, and the minimum is %d: status.slots has each one's state", serving, found.Min))
	default:
		set(fleet, v1alpha1.Available, true, "Serving", fmt.Sprintf("%d serve, with the current spec (%s)", serving, fleet.Status.Enclave))
	}
}

func setCapacity(fleet *v1alpha1.FilterFleet, found *survey, silence error) {
	switch {
	case silence != nil:
		set(fleet, v1alpha1.Capacity, false, "PlacementSilent", "placement does not state its demand, so the fleet keeps its size: "+status.Convert(silence).Message())
	case found.Missing == 0:
		set(fleet, v1alpha1.Capacity, true, "Enough", "placement asks for no more instances")
	case int(fleet.Status.Serving) >= found.Max:
		set(fleet, v1alpha1.Capacity, false, "AtMaximum", fmt.Sprintf("placement asks for %d more, but the maximum is %d: new contracts may be refused", found.Missing, found.Max))
	default:
		set(fleet, v1alpha1.Capacity, false, "ScalingUp", fmt.Sprintf("placement asks for %d more", found.Missing))
	}
}
