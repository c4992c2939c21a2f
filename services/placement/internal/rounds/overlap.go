package rounds

import (
	"slices"

	"ixward/services/placement/internal/plan"
)

// findRivals gives each contract those whose prefixes overlap its own. An enclave refuses to hold two such slices.
func (r *Rounds) findRivals() {
	var active []*contract
	for _, c := range r.byAge {
		if c.rivals = nil; c.allowed != nil || len(c.copies) > 0 {
			active = append(active, c)
		}
	}
	slices.SortStableFunc(active, func(a, b *contract) int { return a.slice.Prefix.Compare(b.slice.Prefix) })
	var around []*contract
	for _, c := range active {
		for len(around) > 0 && !around[len(around)-1].slice.Prefix.Overlaps(c.slice.Prefix) {
			around = around[:len(around)-1]
		}
		for _, outer := range around {
			outer.rivals, c.rivals = append(outer.rivals, c), append(c.rivals, outer)
		}
		around = append(around, c)
	}
}

// barred lists the instances that a rival has, and that the contract does not.
func (c *contract) barred() (ids []string) {
	for _, rival := range c.rivals {
		for id := range rival.copies {
			if c.copies[id] == nil {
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

// supersede frees the instances of the member's ended contracts that lie within one that has found no place. Traffic
// that is still steered there is then the wider slice's, so they need not linger.
func (c *contract) supersede() {
	for _, rival := range c.rivals {
		if rival.ended && rival.member == c.member && rival.slice.Prefix.Bits() > c.slice.Prefix.Bits() {
			clear(rival.copies)
		}
	}
}
