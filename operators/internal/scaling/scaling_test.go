package scaling

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/operators/api/v1alpha1"
)

// instances reads slots such as "Serving,old,busy".
func instances(text string) (all []Instance) {
	for slot, field := range strings.Fields(text) {
		state, marks, _ := strings.Cut(field, ",")
		has := func(mark string) bool { return strings.Contains(marks, mark) }
		instance := Instance{
			Slot: int32(slot), State: v1alpha1.InstanceState(state), Kept: state != "Idle",
			Outdated: has("old"), Removed: has("removed"), Spare: has("spare"), Overdue: has("overdue"),
		}
		if has("busy") {
			instance.Slices = 1
		}
		if has("pinned") {
			instance.Slices, instance.Pinned = 1, 1
		}
		all = append(all, instance)
	}
	return all
}

func (s Step) String() string {
	switch {
	case s.Replace:
		return fmt.Sprint("replace ", s.Stop.Slot)
	case s.Stop != nil:
		return fmt.Sprint("stop ", s.Stop.Slot)
	case s.Start != nil:
		return fmt.Sprint("start ", s.Start)
	}
	return "wait: " + s.Reason + "."
}

func TestNext(t *testing.T) {
	for _, test := range []struct {
		fleet       Fleet
		slots, step string
	}{
		{Fleet{Min: 2, Max: 3, Silent: true}, "Idle Idle Idle", "start [0 1]"},
		{Fleet{Min: 1, Max: 3, Missing: 9}, "Idle Serving,busy Idle Idle", "start [0 2]"},
		{Fleet{Min: 1, Max: 3, Missing: 1}, "Serving,busy Starting Idle", "wait: ."},
		{Fleet{Min: 1, Max: 3, Missing: 1}, "Serving,busy Unschedulable Idle", "wait: ."},
		{Fleet{Min: 1, Max: 3}, "Serving,busy Unschedulable Idle", "stop 1"},
		{Fleet{Min: 1, Max: 3}, "Serving Serving,spare Serving,spare", "stop 1"},
		{Fleet{Min: 1, Max: 3}, "Serving Draining Serving,spare", "wait: ."},
		{Fleet{Min: 2, Max: 3}, "Serving Serving,spare", "wait: ."},
		{Fleet{Min: 1, Max: 1}, "Serving,busy Serving", "stop 1"},
		{Fleet{Min: 1, Max: 1}, "Serving,busy Serving,busy Idle", "room elsewhere"},

		{Fleet{Min: 1, Max: 1}, "Serving,old", "replace 0"},
		{Fleet{Min: 1, Max: 1}, "Serving,old,busy", "room elsewhere"},
		{Fleet{Min: 1, Max: 1}, "Serving,old,busy Idle", "start [1]"},
		{Fleet{Min: 1, Max: 1}, "Serving,old,busy Starting Idle", "slot 1 is Starting"},
		{Fleet{Min: 1, Max: 1}, "Serving,old,busy Unschedulable Idle", "room elsewhere"},
		{Fleet{Min: 1, Max: 1}, "Serving,old Unschedulable", "stop 0"},
		{Fleet{Min: 1, Max: 1}, "Serving,old,busy Serving", "stop 0"},
		{Fleet{Min: 2, Max: 2}, "Serving,old,busy Serving,old,busy,spare", "replace 1"},
		{Fleet{Min: 2, Max: 2}, "Serving,old Unschedulable", "slot 1 is Unschedulable"},
		{Fleet{Min: 2, Max: 2}, "Serving,old Draining,old", "slot 1 is Draining"},
		{Fleet{Min: 2, Max: 2}, "Serving,old Starting,old", "replace 1"},
		{Fleet{Min: 1, Max: 2}, "Joining,old Serving", "slot 0 is Joining"},
		{Fleet{Min: 1, Max: 2}, "Joining,old,overdue Serving", "replace 0"},
		{Fleet{Min: 1, Max: 1}, "Serving,busy Joining,old,overdue", "stop 1"},
		{Fleet{Min: 1, Max: 2}, "Joining,removed,overdue Serving", "stop 0"},
		{Fleet{Min: 1, Max: 2}, "Serving,old Joining,overdue", "slot 1 is Joining"},
		{Fleet{Min: 1, Max: 2}, "Joining,old,overdue,busy Serving", "slot 0 is Joining"},
		{Fleet{Min: 1, Max: 2, Silent: true}, "Joining,old,overdue Idle", "placement does not answer"},
		{Fleet{Min: 1, Max: 1}, "Serving,old,pinned Serving", "1 of its slices cannot move"},
		{Fleet{Min: 1, Max: 1}, "Serving,old,pinned Idle", "1 of its slices cannot move"},
		{Fleet{Min: 3, Max: 3}, "Serving,old,pinned Serving,old,busy Serving", "replace 1"},
		{Fleet{Min: 1, Max: 2}, "Serving Serving,spare,pinned", "wait: ."},
		{Fleet{Min: 1, Max: 2, Silent: true}, "Joining,old Idle", "placement does not answer"},
		{Fleet{Min: 1, Max: 2}, "Serving,removed,busy Idle", "start [1]"},
		{Fleet{Min: 1, Max: 2}, "Serving,removed,busy Serving", "stop 0"},
	} {
		test.fleet.Instances = instances(test.slots)
		assert.Contains(t, test.fleet.Next().String(), test.step, "%+v", test)
	}
}

func TestUnevictable(t *testing.T) {
	for slots, keep := range map[string]int{
		"Serving Idle": 0, "Serving,busy Idle": 1, "Joining": 1, "Serving,busy Serving Serving": 2, "Serving Draining Serving": 2,
		"Serving,pinned Serving": 2,
	} {
		assert.Equal(t, keep, Fleet{Instances: instances(slots)}.Unevictable(), slots)
	}
}

// With one slot beyond the maximum, every update ends, and no instance with slices stops unless another is empty.
func TestAnUpdateEndsAndLeavesNoSliceWithoutAnInstance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		fleet := Fleet{Max: 1 + random.IntN(6)}
		fleet.Min = 1 + random.IntN(fleet.Max)
		running := fleet.Min + random.IntN(fleet.Max-fleet.Min+1)
		fleet.Instances = instances(strings.Repeat("Serving,old ", running) + strings.Repeat("Idle ", fleet.Max+1-running))
		for slot := range running {
			fleet.Instances[slot].Slices = random.IntN(3)
		}
		for steps := 0; fleet.Count(due) > 0 || fleet.Count(serving) > fleet.Max; steps++ {
			require.Less(t, steps, 20, "%+v", fleet)
			step := fleet.Next()
			for _, slot := range step.Start {
				fleet.Instances[slot] = Instance{Slot: slot, State: v1alpha1.InstanceServing, Kept: true}
			}
			if old := step.Stop; old != nil {
				slot, slices := old.Slot, old.Slices
				fleet.Instances[slot] = Instance{Slot: slot, State: v1alpha1.InstanceIdle}
				if slices > 0 {
					heir := fleet.first(func(i Instance) bool { return serving(i) && i.Slices == 0 })
					require.NotNil(t, heir, "%+v", fleet)
					heir.Slices = slices
				}
				if step.Replace {
					fleet.Instances[slot].State, fleet.Instances[slot].Kept = v1alpha1.InstanceServing, true
				}
			}
		}
	}
}
