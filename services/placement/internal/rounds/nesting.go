package rounds

import (
	"maps"
	"slices"
	"time"

	"ixward/services/placement/internal/plan"
)

// An enclave that installs a member's slice drops that member's narrower ones in the same step, and gives it their
// traffic. So a wider slice may be granted beside them, in their room.

// findNesting gives each contract those of its member that contain it, widest first, and those that lie within it.
func (r *Rounds) findNesting() {
	for _, c := range r.byAge {
		c.wider, c.narrower = nil, nil
	}
	for _, m := range r.members {
		overlaps(slices.Collect(maps.Values(m.contracts)), func(outer, inner *contract) {
			outer.narrower, inner.wider = append(outer.narrower, inner), append(inner.wider, outer)
		})
	}
}

// serves says that an instance filters a contract's traffic, with its own slice or with one that replaced it.
func (r *Rounds) serves(c *contract, id string) bool { return r.holds(c, id) || r.replaced(c, id) }

func (r *Rounds) replaced(c *contract, id string) bool {
	return slices.ContainsFunc(c.wider, func(wide *contract) bool { return wide.wanted() && r.holds(wide, id) })
}

// merge gives wider slices that run nowhere the places of their narrower ones, and takes those out of the plan.
func (r *Rounds) merge() {
	var memory map[string]int
	var traffic map[string]float64
	for _, c := range r.byAge {
		if len(c.narrower) == 0 || len(c.target.Shares) > 0 || !c.plannable() {
			continue
		}
		if memory == nil {
			memory, traffic = r.memory(), plannedTraffic(r.byAge)
		}
		r.inherit(c, memory, traffic)
	}
	for _, c := range r.byAge {
		stays := func(id string) bool {
			return !r.replaced(c, id) && !slices.ContainsFunc(c.wider, func(wide *contract) bool { return names(wide.target.Shares, id) })
		}
		kept := weight(c.steer, stays)
		if c.merging = slices.ContainsFunc(c.steer, func(s plan.Share) bool { return !stays(s.Instance) }); c.merging {
			c.fallBack()
			c.target.Shares, c.target.Rate = only(c.steer, stays), kept*c.target.Rate
		}
	}
}

// inherit leaves a slice to the planner unless it fits where its narrower ones are. It keeps the sums up to date.
func (r *Rounds) inherit(c *contract, memory map[string]int, traffic map[string]float64) {
	arriving, rate := map[string]float64{}, 0.0
	for _, narrow := range c.narrower {
		for _, share := range narrow.steer {
			// If it has replaced them already, as before a restart, their traffic is counted as its own.
			arriving[share.Instance] = max(arriving[share.Instance], r.arriving(c, share.Instance))
		}
		for id := range narrow.copies {
			if r.holds(narrow, id) {
				arriving[id] += r.arriving(narrow, id)
				rate += r.arriving(narrow, id)
			}
		}
	}
	planned, room, avoid := plannedTraffic(c.narrower), r.footprint(c), r.avoided(c)
	added := func(id string) int { return max(0, c.allowed.rules-room[id]) }
	credit := func(id string) float64 { return max(arriving[id], planned[id]) }

	var shares []plan.Share
	for _, id := range slices.Sorted(maps.Keys(arriving)) {
		if i := r.instances[id]; !i.Draining && !slices.Contains(avoid, id) && memory[id]+added(id) <= i.Rules && len(shares) < plan.MaxCopies {
			// No weight may be zero.
			shares = append(shares, plan.Share{Instance: id, Weight: 1 + credit(id)})
		}
	}
	placement := plan.Placement{Rules: c.allowed.rules, Rate: min(max(rate, c.allowed.reserve), plan.MaxRate), Shares: scaled(shares)}
	overloads := func(s plan.Share) bool {
		id := s.Instance
		return s.Weight*placement.Rate > max(1+credit(id), r.instances[id].Bandwidth-traffic[id]+planned[id])
	}
	if len(shares) == 0 || c.collides(placement) || slices.ContainsFunc(placement.Shares, overloads) {
		return
	}
	c.target = placement
	for _, share := range placement.Shares {
		memory[share.Instance] += added(share.Instance)
		traffic[share.Instance] += max(0, share.Weight*placement.Rate-planned[share.Instance])
	}
}

func plannedTraffic(contracts []*contract) map[string]float64 {
	traffic := map[string]float64{}
	for _, c := range contracts {
		for _, share := range c.target.Shares {
			traffic[share.Instance] += share.Weight * c.target.Rate
		}
	}
	return traffic
}

// footprint is the rules that each instance may hold within a contract's prefix: its own, or those of the narrower ones.
func (r *Rounds) footprint(c *contract) map[string]int {
	rules := map[string]int{}
	for _, narrow := range c.narrower {
		if narrow.wider[len(narrow.wider)-1] == c {
			for id, count := range r.footprint(narrow) {
				rules[id] += count
			}
		}
	}
	for id, replica := range c.copies {
		rules[id] = max(rules[id], replica.rules, r.instances[id].holdings[c.slice].Rules)
	}
	for _, share := range c.target.Shares {
		rules[share.Instance] = max(rules[share.Instance], c.target.Rules)
	}
	return rules
}

// shelter keeps a copy for as long as traffic may come to it for the narrower slices that it replaced. One that is
// beside them lingers in any case, since its install may be on its way.
func (r *Rounds) shelter(now time.Time, c *contract) {
	if !c.tolerated(now) {
		return
	}
	for id, replica := range c.copies {
		for _, narrow := range c.narrower {
			beside := narrow.copies[id]
			steered := names(narrow.steer, id) || narrow.heeded(now) && names(narrow.asked.Steering, id)
			switch {
			case beside != nil && names(c.target.Shares, id), steered && r.holds(c, id):
				replica.used = now
			case beside != nil && r.holds(c, id) && beside.used.After(replica.used):
				replica.used = beside.used
			}
		}
	}
}
