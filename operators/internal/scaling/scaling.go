// Package scaling decides which filter instances start, and which one may stop, for an update or for good. It needs no
// cluster.
package scaling

import (
	"cmp"
	"fmt"
	"slices"

	"ixward/operators/api/v1alpha1"
)

// Instance is a slot and what runs in it.
type Instance struct {
	Slot  int32
	State v1alpha1.InstanceState
	// Kept means that the slot gets a new pod when this one has gone.
	Kept bool
	// Outdated means that the pod does not have the current spec.
	Outdated bool
	// Removed means that the slot has left the spec.
	Removed bool
	// Slices is how many it holds or has been granted.
	Slices int
	// Pinned is how many of those cannot move, because their agents do not answer placement.
	Pinned int
	// Overdue means that it has been Joining for longer than that takes, while placement answered.
	Overdue bool
	// Spare means that placement has found room for its slices elsewhere, and has long been able to do without it.
	Spare bool
}

// Fleet is the slots by number, their bounds, and placement's demand.
type Fleet struct {
	Instances []Instance
	Min, Max  int
	// Missing is how many more instances placement asks for.
	Missing int
	// Silent means that placement does not answer.
	Silent bool
}

// Step is what to do now. It stops at most one instance.
type Step struct {
	Start []int32
	// Stop is to be drained. Its slot then stays idle, unless Replace is set.
	Stop    *Instance
	Replace bool
	// Reason says why the step is taken, or what a change that is due waits for.
	Reason string
}

// Wanted is the number of instances that the bounds and the demand call for. Those that are on their way are not
// counted twice, because placement asks on top of the ones that serve.
func (f Fleet) Wanted() int {
	return min(max(f.Count(serving)+f.Missing, f.Min), f.Max)
}

// Next gives the step that brings the fleet nearer to the spec and the demand.
func (f Fleet) Next() Step {
	kept := f.Count(func(i Instance) bool { return i.Kept })
	if free := f.free(); kept < f.Wanted() && len(free) > 0 {
		return Step{Start: free[:min(len(free), f.Wanted()-kept)], Reason: fmt.Sprintf("the fleet needs %d", f.Wanted())}
	}
	excess := kept > f.Max
	// An instance that does not run, or cannot join, protects nothing, so it need not wait for its turn.
	for _, instance := range slices.Backward(f.Instances) {
		switch {
		case !down(instance) && !f.stranded(instance):
		case instance.Removed || instance.Outdated:
			return stop(instance, excess)
		case instance.State == v1alpha1.InstanceUnschedulable && kept > f.Wanted() && !f.Silent && f.Count(due) == 0:
			return Step{Stop: &instance, Reason: "it fits no node, and is not needed"}
		}
	}
	if excess || f.Count(due) > 0 {
		return f.change(excess)
	}
	if spare := f.first(func(i Instance) bool { return serving(i) && i.Spare && !pinned(i) }); spare != nil && f.Count(serving) > f.Min && f.obstacle() == "" {
		return Step{Stop: spare, Reason: "placement can do without it"}
	}
	return Step{}
}

// change stops an instance that is due, once its slices have somewhere to go.
func (f Fleet) change(excess bool) Step {
	if obstacle := f.obstacle(); obstacle != "" {
		return Step{Reason: obstacle}
	}
	anyDue := f.Count(due) > 0
	candidates := slices.DeleteFunc(slices.Clone(f.Instances), func(i Instance) bool { return !serving(i) || anyDue && !due(i) })
	if len(candidates) == 0 {
		return Step{Reason: "no instance that is to go is known to placement"}
	}
	// A stop would end the protection of a victim whose port is too full for its agent to be heard.
	first := candidates[0]
	if candidates = slices.DeleteFunc(candidates, pinned); len(candidates) == 0 {
		return Step{Reason: fmt.Sprintf(
			"slot %d waits, since %d of its slices cannot move while their agents do not answer placement; to go ahead and end their protection, delete its pod",
			first.Slot, first.Pinned)}
	}
	slices.SortStableFunc(candidates, func(a, b Instance) int { return cmp.Compare(a.Slices, b.Slices) })
	// All instances are alike, so an empty one has room for the slices of any other.
	room := f.Count(func(i Instance) bool { return serving(i) && i.Slices == 0 }) > 0
	for _, candidate := range candidates {
		if room || candidate.Spare {
			return stop(candidate, excess)
		}
	}
	next := candidates[0]
	if free := f.free(); len(free) > 0 && !excess && f.Count(down) == 0 {
		return Step{Start: free[:1], Reason: fmt.Sprintf("it is to take the slices of slot %d", next.Slot)}
	}
	return Step{Reason: fmt.Sprintf("slot %d waits until its slices have room elsewhere; to go ahead regardless, delete its pod", next.Slot)}
}

// obstacle lets an instance stop only while the others are well, so that a bad spec goes no further than its first pods.
func (f Fleet) obstacle() string {
	if f.Silent {
		return "placement does not answer, so no instance that runs is stopped"
	}
	// One that fits no node may be the extra instance of an update, on a cluster with no node to spare.
	tolerated := f.Count(serving) >= f.Wanted() && f.Count(down) == 1
	unwell := f.first(func(i Instance) bool {
		return i.State != v1alpha1.InstanceIdle && !serving(i) && (i.State != v1alpha1.InstanceUnschedulable || !tolerated)
	})
	if unwell != nil {
		return fmt.Sprintf("the others wait while slot %d is %s", unwell.Slot, unwell.State)
	}
	return ""
}

func (f Fleet) stranded(i Instance) bool {
	return i.State == v1alpha1.InstanceJoining && i.Kept && i.Overdue && i.Slices == 0 && !f.Silent
}

func stop(instance Instance, excess bool) Step {
	switch {
	case instance.Removed:
		return Step{Stop: &instance, Reason: "its slot has left the spec"}
	case excess:
		return Step{Stop: &instance, Reason: "the fleet is above its maximum"}
	default:
		return Step{Stop: &instance, Replace: true, Reason: "it is outdated"}
	}
}

// Unevictable is how many instances a node's drain must leave: all but one, and the last while it holds slices.
// A budget cannot single one out, so all stay while any has a pinned slice.
func (f Fleet) Unevictable() int {
	kept := f.Count(func(i Instance) bool { return i.Kept })
	if f.Count(pinned) > 0 {
		return kept
	}
	protecting := f.Count(func(i Instance) bool { return i.Slices > 0 || i.State == v1alpha1.InstanceJoining })
	return max(kept-1, min(protecting, 1))
}

// Count is the number of slots for which a test holds.
func (f Fleet) Count(test func(Instance) bool) (count int) {
	for _, instance := range f.Instances {
		if test(instance) {
			count++
		}
	}
	return count
}

func (f Fleet) first(test func(Instance) bool) *Instance {
	if index := slices.IndexFunc(f.Instances, test); index >= 0 {
		return &f.Instances[index]
	}
	return nil
}

func (f Fleet) free() (slots []int32) {
	for _, instance := range f.Instances {
		if instance.State == v1alpha1.InstanceIdle && !instance.Removed {
			slots = append(slots, instance.Slot)
		}
	}
	return slots
}

func serving(i Instance) bool { return i.State == v1alpha1.InstanceServing }

func down(i Instance) bool {
	return i.State == v1alpha1.InstanceStarting || i.State == v1alpha1.InstanceUnschedulable
}

func pinned(i Instance) bool { return i.Pinned > 0 }

func due(i Instance) bool { return i.Kept && (i.Outdated || i.Removed) }
