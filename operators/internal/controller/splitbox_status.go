package controller

import (
	"cmp"
	"context"
	"fmt"

	"ixward/operators/api/v1alpha1"
)

// splitBoxProgress are the conditions that a reconciliation sets after Reconciled.
var splitBoxProgress = []string{v1alpha1.Registered, v1alpha1.Scheduled, v1alpha1.Available}

func (r *splitBoxReconciler) setHostsScheduled(ctx context.Context, box *v1alpha1.SplitBox, hosts map[int32]*host) {
	var seats []seat
	for _, slot := range box.Status.Slots {
		seats = append(seats, seat{slot.Number, slot.State, hosts[slot.Number].workload.Name, hosts[slot.Number].pod})
	}
	var apart string
	switch processor, strict := box.Spec.Role == v1alpha1.RoleProcessor, !box.Spec.ShareNodesWithOtherRole; {
	case processor && strict:
		apart = "a processor needs a node with no other processor and no entry"
	case processor:
		apart = "a processor needs a node with no other processor"
	case strict:
		apart = "an entry needs a node with no processor"
	}
	r.setScheduled(ctx, box, seats, apart)
}

func setHostsAvailable(box *v1alpha1.SplitBox, obstacle string) {
	box.Status.Serving = 0
	changing, idle := false, ""
	for _, slot := range box.Status.Slots {
		changing = changing || !slot.UpToDate
		if slot.State == v1alpha1.InstanceServing {
			box.Status.Serving++
		} else if idle == "" {
			idle = fmt.Sprintf("slot %d is %s", slot.Number, slot.State)
		}
	}
	switch serving, fewest := int(box.Status.Serving), box.Spec.Role.Fewest(); {
	case changing:
		set(box, v1alpha1.Available, false, "RollingOut", cmp.Or(obstacle, "pods are being made or replaced"))
	case serving < fewest:
		set(box, v1alpha1.Available, false, "TooFewInstances", fmt.Sprintf("%d serve, and a member needs at least %d: %s", serving, fewest, idle))
	case idle != "":
		set(box, v1alpha1.Available, false, "Degraded", fmt.Sprintf("%d serve, but %s", serving, idle))
	default:
		set(box, v1alpha1.Available, true, "Serving", fmt.Sprintf("all %d serve, with the current spec", serving))
	}
}
