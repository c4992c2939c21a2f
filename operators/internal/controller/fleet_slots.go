package controller

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scaling"
	"ixward/operators/internal/scheduling"
	"ixward/operators/internal/specs"
	placementv1 "ixward/proto/go/placement/v1"
)

const placementTimeout = 3 * time.Second

// A survey is the fleet as the operator finds it.
type survey struct {
	scaling.Fleet
	pods      map[int32]*corev1.Pod
	workloads map[int32]*appsv1.StatefulSet
}

func readDemand(ctx context.Context, endpoint string) (*placementv1.GetDemandResponse, error) {
	connection, err := grpc.NewClient("passthrough:///"+endpoint, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }()

	ctx, cancel := context.WithTimeout(ctx, placementTimeout)
	defer cancel()
	return placementv1.NewDemandServiceClient(connection).GetDemand(ctx, &placementv1.GetDemandRequest{})
}

// slotsOf gives the slots in the spec, and those that have left it and last had an instance, by number.
func slotsOf(fleet *v1alpha1.FilterFleet) (all []v1alpha1.SlotStatus) {
	for _, slot := range fleet.Spec.Slots {
		status := v1alpha1.SlotStatus{Number: slot.Number, Endpoint: specs.Slot(slot.Number).Endpoint(fleet.Spec.Endpoint)}
		for _, address := range slot.Addresses {
			status.Addresses = append(status.Addresses, string(address))
		}
		all = append(all, status)
	}
	for _, slot := range fleet.Status.Slots {
		if inSpec(fleet, slot.Number) == nil && slot.State != v1alpha1.InstanceIdle {
			all = append(all, slot)
		}
	}
	slices.SortFunc(all, func(a, b v1alpha1.SlotStatus) int { return cmp.Compare(a.Number, b.Number) })
	return all
}

func inSpec(fleet *v1alpha1.FilterFleet, number int32) *v1alpha1.Slot {
	if index := slices.IndexFunc(fleet.Spec.Slots, func(slot v1alpha1.Slot) bool { return slot.Number == number }); index >= 0 {
		return &fleet.Spec.Slots[index]
	}
	return nil
}

// observe brings the StatefulSets that exist up to the spec, which replaces no pod, and notes each slot in the status.
func (r *fleetReconciler) observe(
	ctx context.Context, fleet *v1alpha1.FilterFleet, parts fleetParts, demand *placementv1.GetDemandResponse,
) (*survey, error) {
	var existing appsv1.StatefulSetList
	if err := r.client.List(ctx, &existing, client.InNamespace(fleet.Namespace), client.MatchingLabels(scheduling.Labels(specs.FilterComponent))); err != nil {
		return nil, fmt.Errorf("cannot list the instances: %w", err)
	}
	found := &survey{
		Fleet: scaling.Fleet{Min: int(fleet.Spec.MinInstances), Max: fleet.Spec.Most(), Missing: int(demand.GetMissing()), Silent: demand == nil},
		pods:  map[int32]*corev1.Pod{}, workloads: map[int32]*appsv1.StatefulSet{},
	}
	statuses := slotsOf(fleet)
	for index := range statuses {
		status := &statuses[index]
		slot, wanted, pod := specs.Slot(status.Number), inSpec(fleet, status.Number), &corev1.Pod{}
		if at := slices.IndexFunc(existing.Items, func(w appsv1.StatefulSet) bool { return w.Name == slot.Name() }); at >= 0 {
			found.workloads[status.Number] = &existing.Items[at]
			if wanted != nil {
				if err := r.run(ctx, fleet, parts, found, wanted); err != nil {
					return nil, err
				}
			}
		}
		status.Node = ""
		if err := r.client.Get(ctx, client.ObjectKey{Namespace: fleet.Namespace, Name: slot.PodName()}, pod); err == nil {
			found.pods[status.Number], status.Node = pod, pod.Spec.NodeName
		} else if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("cannot read the pod of slot %d: %w", slot, err)
		}
		instance := found.describe(status, demand.GetInstances())
		instance.Removed = wanted == nil
		found.Instances, status.State, status.Slices = append(found.Instances, instance), instance.State, int32(instance.Slices)
	}
	fleet.Status.Slots = statuses
	r.markOverdue(found)
	return found, r.removeStrays(ctx, fleet, existing.Items)
}

func (r *fleetReconciler) markOverdue(found *survey) {
	joining := map[types.UID]time.Time{}
	for index, instance := range found.Instances {
		if instance.State == v1alpha1.InstanceJoining && !found.Silent {
			pod := found.pods[instance.Slot].UID
			joining[pod] = cmp.Or(r.joining[pod], time.Now())
			found.Instances[index].Overdue = time.Since(joining[pod]) > joinGrace
		}
	}
	r.joining = joining
}

// removeStrays stops any instance whose slot left the spec before the status had it. The directory does not list it.
func (r *fleetReconciler) removeStrays(ctx context.Context, fleet *v1alpha1.FilterFleet, existing []appsv1.StatefulSet) error {
	for _, workload := range existing {
		known := func(slot v1alpha1.SlotStatus) bool { return specs.Slot(slot.Number).Name() == workload.Name }
		if metav1.IsControlledBy(&workload, fleet) && !slices.ContainsFunc(fleet.Status.Slots, known) {
			if err := r.client.Delete(ctx, &workload); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("cannot remove the StatefulSet %s: %w", workload.Name, err)
			}
		}
	}
	return nil
}

func (s *survey) describe(slot *v1alpha1.SlotStatus, loads []*placementv1.InstanceLoad) scaling.Instance {
	pod, workload := s.pods[slot.Number], s.workloads[slot.Number]
	instance, live := scaling.Instance{Slot: slot.Number, Kept: workload != nil}, false
	for _, load := range loads {
		if load.GetEndpoint() == slot.Endpoint {
			instance.Slices, instance.Spare, live = instance.Slices+int(load.GetSlices()), load.GetSpare(), !load.GetDraining()
			instance.Pinned += int(load.GetPinned())
		}
	}
	instance.State, instance.Outdated = instanceState(workload, pod, live), outdated(workload, pod)
	return instance
}

func (r *fleetReconciler) run(ctx context.Context, fleet *v1alpha1.FilterFleet, parts fleetParts, found *survey, slot *v1alpha1.Slot) error {
	found.workloads[slot.Number] = specs.Instance(fleet, *slot, base64.StdEncoding.EncodeToString(parts.hostKey), parts.config)
	return r.apply(ctx, fleet, found.workloads[slot.Number])
}

// take carries a step out. An instance drains on the SIGTERM that the end of its pod brings.
func (r *fleetReconciler) take(ctx context.Context, fleet *v1alpha1.FilterFleet, parts fleetParts, found *survey, step scaling.Step) error {
	for index, slot := range fleet.Status.Slots {
		if !slices.Contains(step.Start, slot.Number) {
			continue
		}
		if err := r.run(ctx, fleet, parts, found, inSpec(fleet, slot.Number)); err != nil {
			return err
		}
		fleet.Status.Slots[index].State = v1alpha1.InstanceStarting
		r.event(fleet, found.workloads[slot.Number], corev1.EventTypeNormal, "Adding", fmt.Sprintf("starting slot %d: %s", slot.Number, step.Reason))
	}
	if step.Stop == nil {
		return nil
	}
	var object client.Object = found.workloads[step.Stop.Slot]
	reason := "Removing"
	if step.Replace {
		object, reason = found.pods[step.Stop.Slot], "Replacing"
	}
	if err := r.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot stop the instance in slot %d: %w", step.Stop.Slot, err)
	}
	r.event(fleet, object, corev1.EventTypeNormal, reason, fmt.Sprintf("draining slot %d: %s", step.Stop.Slot, step.Reason))
	return nil
}
