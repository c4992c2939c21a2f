// Package rounds turns reports from instances and agents into orders for them. A move is install, then steer, then
// remove. It keeps nothing that the reports cannot rebuild, does no I/O and reads no clock.
package rounds

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ixward/services/placement/internal/plan"
)

// The timings assume a round and a report from everyone about once a second.
const (
	// Silence is how long an instance may go without a report before it counts as dead.
	Silence = 3 * time.Second
	// Patience is how long an install, or a change of steering, may go unconfirmed.
	Patience = 15 * time.Second
	// Linger is how long a copy stays after traffic was steered away, for neighbours' routers to converge.
	Linger = 30 * time.Second
	// backoff is how long a slice keeps away from an instance on which its install timed out.
	backoff = time.Minute
	// SpareAfter is how long the fleet must have had too many instances before any is offered.
	SpareAfter = 5 * time.Minute
)

// Policy says what members may have. It is asked anew in each round.
type Policy interface {
	Quota(member uint32) Quota
	// Ban is why a slice must not run at all, or nil. Unlike a quota, it ends one that runs.
	Ban(now time.Time, slice Slice) error
}

// Rounds is not safe for concurrent use.
type Rounds struct {
	planner plan.Planner
	policy  Policy

	listening, previous time.Time
	first, serial       Serial
	instances           map[string]*instance
	members             map[uint32]*member
	// Oldest first. Age is by arrival here, so that no member can claim it.
	byAge []*contract
	// Since when the plans have had instances to spare.
	roomySince time.Time
}

type instance struct {
	plan.Instance
	heard    time.Time
	obeyed   Serial
	holdings map[Slice]Holding
	// Its holdings have been taken over as copies.
	adopted bool
}

type member struct {
	// When its agent last reported. Zero if it has not.
	heard     time.Time
	obeyed    Serial
	contracts map[Slice]*contract
}

// New starts with no knowledge of the fleet. It listens from its first round on.
func New(now time.Time, planner plan.Planner, policy Policy) *Rounds {
	// Serials start at the time, so that one from before a restart is not taken for a confirmation.
	first := Serial(now.UnixNano())
	return &Rounds{
		planner: planner, policy: policy, first: first, serial: first - 1,
		instances: map[string]*instance{}, members: map[uint32]*member{},
	}
}

// Round plans, and takes each move as far as its confirmations allow. After a start, or a pause of its own, it gives no
// orders until every live instance has had time to report, since they would take the others for dead.
func (r *Rounds) Round(now time.Time) (Orders, bool) {
	elapsed := now.Sub(r.previous)
	if r.previous = now; elapsed > Silence {
		r.listening = now
	}
	if now.Sub(r.listening) < Silence {
		return Orders{}, false
	}
	r.serial++
	maps.DeleteFunc(r.instances, func(_ string, i *instance) bool { return now.Sub(i.heard) > Silence })
	r.adopt(now)
	r.findNesting()
	for _, c := range r.byAge {
		r.expire(now, c)
	}
	r.measure(elapsed)
	for _, c := range r.byAge {
		r.review(now, c)
	}
	r.applyQuotas()
	r.findRivals()
	r.merge()

	p := r.replan()
	for _, c := range r.byAge {
		r.advance(now, c)
	}
	for _, c := range r.byAge {
		r.shelter(now, c)
		c.retire(now)
	}
	r.byAge = slices.DeleteFunc(r.byAge, func(c *contract) bool {
		over := c.ended && len(c.copies) == 0
		if over {
			delete(c.member.contracts, c.slice)
		}
		return over
	})

	if len(p.Demand.Spare) == 0 || r.roomySince.IsZero() {
		r.roomySince = now
	}
	if now.Sub(r.roomySince) < SpareAfter {
		p.Demand.Spare = nil
	}
	return r.orders(now, p), true
}

func (r *Rounds) replan() plan.Plan {
	var planned []*contract
	var wanted []plan.Slice
	for _, c := range r.byAge {
		if slice, ok := r.request(c); ok {
			planned, wanted = append(planned, c), append(wanted, slice)
		}
	}
	p := r.planner.Plan(r.fleet(wanted), wanted)
	for index, c := range planned {
		// One that collides stays as it is for this round, and avoids its rival in the next.
		if outcome := p.Outcomes[index]; !c.merging && !c.collides(outcome.Placement) {
			c.target, c.unplaced = outcome.Placement, outcome.Problem
			if errors.Is(c.unplaced, plan.ErrFull) && len(c.target.Shares) == 0 && len(r.barred(c)) > 0 {
				c.unplaced = fmt.Errorf("%w (it cannot share an instance with a slice that overlaps it)", c.unplaced)
			}
		}
	}
	return p
}

// memory is the rules that are granted or in use on each instance.
func (r *Rounds) memory() map[string]int {
	rules := map[string]int{}
	for _, c := range r.byAge {
		if len(c.wider) == 0 {
			for id, count := range r.footprint(c) {
				rules[id] += count
			}
		}
	}
	for id, i := range r.instances {
		for slice, holding := range i.holdings {
			if c := r.find(slice); c == nil || c.copies[id] == nil {
				rules[id] += holding.Rules
			}
		}
	}
	return rules
}

// fleet reserves the memory that the slices to be planned do not account for.
func (r *Rounds) fleet(wanted []plan.Slice) []plan.Instance {
	reserved := r.memory()
	for _, slice := range wanted {
		for _, share := range slice.Previous.Shares {
			reserved[share.Instance] -= slice.Previous.Rules
		}
	}
	var fleet []plan.Instance
	for id, i := range r.instances {
		i.Reserved = max(0, reserved[id])
		fleet = append(fleet, i.Instance)
	}
	return fleet
}

func (r *Rounds) orders(now time.Time, p plan.Plan) Orders {
	orders := Orders{
		Serial: r.serial, Grants: map[string][]Grant{}, Assignments: map[uint32][]Assignment{}, Pinned: map[string]int{},
		Demand: p.Demand, Overloaded: p.Overloaded,
	}
	for id := range r.instances {
		orders.Grants[id] = nil
	}
	for _, c := range r.byAge {
		for id, replica := range c.copies {
			orders.Grants[id] = append(orders.Grants[id], Grant{c.slice, replica.rules, c.asked.Expires})
			// A silent agent could not carry out a move either, though its patience has yet to run out.
			if c.wanted() && (c.stalled || now.Sub(c.member.heard) > Silence) {
				orders.Pinned[id]++
			}
		}
		if c.told && !c.ended {
			orders.Assignments[c.slice.Member] = append(orders.Assignments[c.slice.Member], c.assignment())
		}
	}
	for id, i := range r.instances {
		if i.Draining {
			orders.Draining = append(orders.Draining, id)
		}
		if i.Draining && len(i.holdings)+len(orders.Grants[id]) == 0 {
			orders.Drained = append(orders.Drained, id)
		}
	}
	slices.Sort(orders.Draining)
	slices.Sort(orders.Drained)
	return orders
}

func (a Slice) compare(b Slice) int {
	return cmp.Or(cmp.Compare(a.Member, b.Member), a.Prefix.Compare(b.Prefix))
}
