// Package plan assigns slices to filter instances. It minimises the objective of the VIF paper's Appendix C: the highest
// use of memory plus alpha times the highest use of bandwidth, each as a fraction of the instance's own capacity.
// Nothing here does I/O or reads a clock, and the same input gives the same plan.
package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Planner is safe for concurrent use.
type Planner struct{ alpha float64 }

// New makes a planner. An alpha of 1 counts memory and bandwidth alike.
func New(alpha float64) (Planner, error) {
	if !(alpha >= 0.01 && alpha <= 100) {
		return Planner{}, fmt.Errorf("alpha is %g: expected 0.01 to 100", alpha)
	}
	return Planner{alpha}, nil
}

// Plan places slices, which come oldest first. The copies of the previous plan and of this one fit in memory together,
// so every install can precede every removal.
func (p Planner) Plan(instances []Instance, wanted []Slice) Plan {
	usable, ignored := sift(instances)
	f := newFleet(p.alpha, usable, len(wanted))
	var displaced, fresh []int
	for s, slice := range wanted {
		switch f.read(s, slice); {
		case f.jobs[s].pinned:
		case f.jobs[s].ran && len(f.spots[s].parts) == 0:
			displaced = append(displaced, s)
		case !f.jobs[s].ran && f.jobs[s].problem == nil:
			fresh = append(fresh, s)
		}
	}

	// In order of their claim to the room that is left.
	f.admit(displaced)
	f.relieve()
	f.grow()
	f.evacuate()
	f.gather()
	f.admit(fresh)
	f.anneal(slices.Concat(displaced, fresh))
	f.balance()

	plan := Plan{Outcomes: make([]Outcome, len(wanted)), Ignored: ignored}
	for s, slice := range wanted {
		plan.Outcomes[s] = f.outcome(s, slice.Previous.Shares)
	}
	for j, instance := range f.instances {
		if f.overloaded(j) {
			plan.Overloaded = append(plan.Overloaded, instance.ID)
		}
	}
	plan.Demand = f.demand(plan)
	return plan
}

// sift orders the instances by ID, so that their order has no effect on the plan.
func sift(instances []Instance) (usable []Instance, ignored []error) {
	sorted := slices.SortedStableFunc(slices.Values(instances), func(a, b Instance) int { return cmp.Compare(a.ID, b.ID) })
	for _, instance := range sorted {
		switch err := instance.Validate(); {
		case err != nil:
			ignored = append(ignored, err)
		case len(usable) > 0 && usable[len(usable)-1].ID == instance.ID:
			ignored = append(ignored, fmt.Errorf("instance %.64q is listed again", instance.ID))
		case len(usable) == MaxInstances:
			ignored = append(ignored, fmt.Errorf("instance %.64q is past the limit of %d", instance.ID, MaxInstances))
		default:
			usable = append(usable, instance)
		}
	}
	return usable, ignored
}

// read checks a slice, and puts it where it already runs. If its new size is unusable, it keeps the old one.
func (f *fleet) read(s int, slice Slice) {
	job, previous := &f.jobs[s], slice.Previous
	if err := cmp.Or(ValidateSize(previous.Rules, previous.Rate), ValidateShares(previous.Shares)); err != nil {
		job.problem = fmt.Errorf("its previous placement is unusable: %w", err)
		return
	}
	job.ran, job.installed = len(previous.Shares) > 0, float64(previous.Rules)
	job.rules, job.rate = float64(slice.Rules), slice.Rate
	if job.problem = ValidateSize(slice.Rules, slice.Rate); job.problem != nil {
		job.rules, job.rate = job.installed, previous.Rate
	} else if len(f.instances) > 0 && job.rules > f.largest.rules {
		job.problem = fmt.Errorf("%w: it has %d rules, and the largest holds %.0f", ErrTooLarge, slice.Rules, f.largest.rules)
		job.rules = job.installed
	}
	for _, id := range slice.Avoid {
		if j, ok := f.index[id]; ok {
			job.avoid = append(job.avoid, j)
		}
	}

	kept := spot{rules: job.rules}
	if job.ran {
		kept.rules = min(job.rules, job.installed)
	}
	var weight float64
	for _, share := range previous.Shares {
		if j, ok := f.index[share.Instance]; ok {
			job.home = append(job.home, j)
			f.held[j] += job.installed
			kept.parts = append(kept.parts, part{j, share.Weight})
			weight += share.Weight
		}
	}
	for index := range kept.parts {
		kept.parts[index].rate = max(kept.parts[index].rate/weight*job.flow(), math.SmallestNonzeroFloat64)
	}
	kept.untouched = len(kept.parts) == len(previous.Shares) && math.Abs(weight-1) < tolerance
	job.pinned = slice.Pinned && len(kept.parts) > 0
	f.put(s, kept)
}

func (f *fleet) outcome(s int, previous []Share) Outcome {
	job, spot := &f.jobs[s], f.spots[s]
	if len(spot.parts) == 0 {
		return Outcome{Problem: job.problem}
	}
	outcome := Outcome{Placement{Rules: int(spot.rules), Rate: job.rate, Shares: previous}, job.problem}
	if !spot.untouched {
		outcome.Shares = make([]Share, len(spot.parts))
		total := sum(spot.parts)
		for index, part := range spot.parts {
			outcome.Shares[index] = Share{f.instances[part.on].ID, max(part.rate/total, tolerance)}
		}
		slices.SortFunc(outcome.Shares, func(a, b Share) int { return cmp.Compare(a.Instance, b.Instance) })
	}
	if index := slices.IndexFunc(spot.parts, func(p part) bool { return !f.welcome(s, p.on) }); index >= 0 && job.problem == nil {
		cause := "no other has room"
		if job.pinned {
			cause = "it cannot be moved now"
		}
		outcome.Problem = fmt.Errorf("%w, %.64q: %s", ErrStuck, f.instances[spot.parts[index].on].ID, cause)
	}
	return outcome
}
