// Package plantest makes workloads, and checks plans with none of the planner's code. Tests and the benchmark share it.
package plantest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"ixward/services/placement/internal/plan"
)

const rounding = 1e-6

// Case is a planner's input.
type Case struct {
	Instances []plan.Instance
	Slices    []plan.Slice
}

// Peaks is the highest use of each resource among the instances that stay, as a fraction of capacity.
type Peaks struct{ Memory, Bandwidth float64 }

// Objective is the paper's.
func (p Peaks) Objective(alpha float64) float64 { return p.Memory + alpha*p.Bandwidth }

type usage struct {
	plan.Instance
	// before is the previous plan's rules, and added what this one installs beside them.
	rules, before, added int
	// inherited is the traffic that it would have had with no new plan.
	rate, inherited float64
}

// Check tests a plan for valid instances against every constraint.
func (c Case) Check(p plan.Plan) (Peaks, error) {
	if len(p.Outcomes) != len(c.Slices) {
		return Peaks{}, fmt.Errorf("%d outcomes for %d slices", len(p.Outcomes), len(c.Slices))
	}
	fleet := map[string]*usage{}
	for _, instance := range c.Instances {
		fleet[instance.ID] = &usage{Instance: instance}
	}
	for index, slice := range c.Slices {
		if err := account(fleet, slice, p.Outcomes[index]); err != nil {
			return Peaks{}, fmt.Errorf("slice %d: %w", index, err)
		}
	}
	var peaks Peaks
	for id, u := range fleet {
		switch use := u.rate / u.Bandwidth; {
		case u.added > 0 && u.Reserved+u.before+u.added > u.Rules:
			return peaks, fmt.Errorf("%s has no memory for its installs", id)
		case use > 1+rounding && u.rate > u.inherited*(1+rounding):
			return peaks, fmt.Errorf("%s was given traffic beyond its bandwidth", id)
		case use > 1+rounding && !slices.Contains(p.Overloaded, id), use < 1 && slices.Contains(p.Overloaded, id):
			return peaks, fmt.Errorf("%s is at %g of its bandwidth, and the plan says otherwise", id, use)
		case !u.Draining:
			peaks = Peaks{max(peaks.Memory, float64(u.rules)/float64(u.Rules)), max(peaks.Bandwidth, use)}
		}
	}
	if p.Demand.More > 0 && len(p.Demand.Spare) > 0 {
		return peaks, errors.New("the plan both asks for instances and offers some")
	}
	return peaks, nil
}

func account(fleet map[string]*usage, slice plan.Slice, outcome plan.Outcome) error {
	live := slices.DeleteFunc(slices.Clone(slice.Previous.Shares), func(s plan.Share) bool { return fleet[s.Instance] == nil })
	for _, share := range live {
		fleet[share.Instance].before += slice.Previous.Rules
		fleet[share.Instance].inherited += outcome.Rate * share.Weight / weight(live)
	}
	switch {
	case len(outcome.Shares) == 0 && len(live) > 0:
		return errors.New("it was evicted")
	case len(outcome.Shares) == 0 && outcome.Problem == nil:
		return errors.New("it was refused with no reason")
	case len(outcome.Shares) == 0:
		return nil
	case len(outcome.Shares) > plan.MaxCopies:
		return fmt.Errorf("it has %d copies, more than a roster can name", len(outcome.Shares))
	case math.Abs(weight(outcome.Shares)-1) > rounding:
		return fmt.Errorf("its weights add up to %g", weight(outcome.Shares))
	case outcome.Problem == nil && (outcome.Rules != slice.Rules || outcome.Rate != slice.Rate):
		return errors.New("it has less room than it asked for, with no reason")
	case slice.Pinned && len(live) > 0 && !slices.Equal(On(live), On(outcome.Shares)):
		return errors.New("it is pinned, and moved")
	case len(slices.Compact(On(outcome.Shares))) != len(outcome.Shares):
		return errors.New("it is on one instance twice")
	}
	for _, share := range outcome.Shares {
		u := fleet[share.Instance]
		if u == nil || !(share.Weight > 0) {
			return fmt.Errorf("its share on %s is dead or empty", share.Instance)
		}
		stayed := slices.ContainsFunc(live, func(s plan.Share) bool { return s.Instance == share.Instance })
		if (u.Draining || slices.Contains(slice.Avoid, u.ID)) && (!stayed || outcome.Problem == nil) {
			return fmt.Errorf("it is on %s, where it must not be", u.ID)
		}
		u.rules += outcome.Rules
		u.rate += outcome.Rate * share.Weight
		if stayed {
			u.added += max(0, outcome.Rules-slice.Previous.Rules)
		} else {
			u.added += outcome.Rules
		}
	}
	return nil
}

func weight(shares []plan.Share) (total float64) {
	for _, share := range shares {
		total += share.Weight
	}
	return total
}

// On lists the instances of some shares, in order.
func On(shares []plan.Share) []string {
	ids := make([]string, len(shares))
	for index, share := range shares {
		ids[index] = share.Instance
	}
	slices.Sort(ids)
	return ids
}
