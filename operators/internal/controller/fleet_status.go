package controller

import (
	"context"
	"fmt"

	"google.golang.org/grpc/status"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scaling"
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

func (r *fleetReconciler) setFleetScheduled(ctx context.Context, fleet *v1alpha1.FilterFleet, found *survey) {
	var seats []seat
	for _, slot := range fleet.Status.Slots {
		seats = append(seats, seat{slot.Number, slot.State, specs.Slot(slot.Number).Name(), found.pods[slot.Number]})
	}
	r.setScheduled(ctx, fleet, seats, "")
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
