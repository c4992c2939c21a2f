package rounds

import (
	"maps"
	"slices"

	"ixward/services/placement/internal/plan"
)

// findRivals gives each contract those that an enclave would refuse it for, because their prefixes overlap.
func (r *Rounds) findRivals() {
	var active []*contract
	for _, c := range r.byAge {
		if c.rivals = nil; c.allowed != nil || len(c.copies) > 0 {
			active = append(active, c)
		}
	}
	overlaps(active, func(outer, inner *contract) {
		// The wider of one member's two can replace the other.
		if inner.rivals = append(inner.rivals, outer); outer.member != inner.member {
			outer.rivals = append(outer.rivals, inner)
		}
	})
}

// overlaps sorts contracts by prefix, and visits each pair of which one contains the other.
func overlaps(contracts []*contract, visit func(outer, inner *contract)) {
	slices.SortStableFunc(contracts, func(a, b *contract) int { return a.slice.Prefix.Compare(b.slice.Prefix) })
	var around []*contract
	for _, c := range contracts {
		for len(around) > 0 && !around[len(around)-1].slice.Prefix.Overlaps(c.slice.Prefix) {
			around = around[:len(around)-1]
		}
		for _, outer := range around {
			visit(outer, c)
		}
		around = append(around, c)
	}
}

// barred lists the instances that a rival holds, and those that it is granted and the contract is not.
func (r *Rounds) barred(c *contract) (ids []string) {
	for _, rival := range c.rivals {
		for id := range rival.copies {
			if c.copies[id] == nil || r.holds(rival, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// collides says that a placement has a new copy where a rival is headed. The planner cannot know that within one round.
func (c *contract) collides(placement plan.Placement) bool {
	return slices.ContainsFunc(placement.Shares, func(share plan.Share) bool {
		return c.copies[share.Instance] == nil &&
			slices.ContainsFunc(c.rivals, func(rival *contract) bool { return names(rival.target.Shares, share.Instance) })
	})
}

// avoided lists all instances that the contract is to keep away from.
func (r *Rounds) avoided(c *contract) []string {
	return slices.AppendSeq(append(r.barred(c), c.asked.Avoid...), maps.Keys(c.shunned))
}
