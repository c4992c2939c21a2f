package plan

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// The fleet grows to keep its use under busy, and shrinks only as far as calm. The gap stops it from doing both in turn.
const (
	busy = 0.8
	calm = 0.6
)

func (f *fleet) demand(plan Plan) Demand {
	load, capacity := f.totals()
	short := len(plan.Overloaded) > 0
	for s, outcome := range plan.Outcomes {
		job := &f.jobs[s]
		if errors.Is(outcome.Problem, ErrFull) {
			load = load.plus(job.size).minus(size{float64(outcome.Rules), outcome.Rate})
			short = true
		}
		short = short || errors.Is(outcome.Problem, ErrStuck) && !job.pinned
	}
	var more float64
	if len(f.instances) > 0 {
		lack := load.over(size{busy, busy}).minus(capacity).over(f.largest)
		more = min(math.Ceil(max(lack.rules, lack.rate)-tolerance), MaxInstances)
	}
	if more > 0 || short {
		// The totals can be enough while no one instance has room.
		return Demand{More: max(1, int(more))}
	}
	return Demand{Spare: f.spare(load, capacity)}
}

// spare drains instances on trial, since totals alone do not show that their slices fit elsewhere. One always stays.
func (f *fleet) spare(load, capacity size) (spare []string) {
	var open []int
	for j := range f.instances {
		if !f.closed[j] {
			open = append(open, j)
		}
	}
	slices.SortStableFunc(open, func(a, b int) int {
		return cmp.Compare(f.use(a).rules+f.use(a).rate, f.use(b).rules+f.use(b).rate)
	})
	var leaving []int
	for _, j := range open {
		use := load.over(capacity.minus(f.capacity[j]))
		if len(leaving) < len(open)-1 && max(use.rules, use.rate) <= calm {
			leaving, capacity = append(leaving, j), capacity.minus(f.capacity[j])
		}
	}
	for ; len(leaving) > 0 && !f.canDrain(leaving); leaving = leaving[:len(leaving)/2] {
	}
	for _, j := range leaving {
		spare = append(spare, f.instances[j].ID)
	}
	return spare
}

func (f *fleet) canDrain(leaving []int) bool {
	trial := f.trial()
	for _, j := range leaving {
		trial.closed[j] = true
	}
	trial.evacuate()
	// Copies that were added on the way may have made the fleet busy.
	if use := trial.level(size{}); max(use.rules, use.rate) > busy {
		return false
	}
	return !slices.ContainsFunc(trial.spots, func(s spot) bool {
		return slices.ContainsFunc(s.parts, func(p part) bool { return trial.closed[p.on] })
	})
}
