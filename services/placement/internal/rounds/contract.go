package rounds

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"ixward/services/placement/internal/plan"
)

// ErrUnconfirmed is the problem of a contract whose agent has not confirmed its orders in time. It stays where it runs.
var ErrUnconfirmed = errors.New("the agent has not confirmed its orders, so the slice is not moved")

type contract struct {
	slice  Slice
	member *member
	// The last report, or what an instance holds if the agent has not told.
	asked       Contract
	told, ended bool
	// What the quota allows of it. Nil until it allows any.
	allowed *allowance
	load    load
	// The rules that it last ran with. While it is wanted, it keeps its claim to them even with no instance.
	ran *int

	// Where the plan wants it, and where its agent is told to steer. They differ while installs are awaited.
	target      plan.Placement
	steer, sent []plan.Share
	copies      map[string]*replica
	// The orders that last changed the steering, and since when a confirmation has been awaited.
	ordered Serial
	awaited time.Time
	stalled bool
	// Until when it keeps away from each instance on which an install timed out.
	shunned map[string]time.Time

	// Those that keep it off their instances, and its member's own that overlap it.
	rivals, wider, narrower []*contract
	// A wider slice is taking its traffic over, so it stays as it is. Its target leaves out where that happens.
	merging bool
	// When a round last found it free of any ban.
	unbanned time.Time

	banned, invalid, overQuota, unplaced error
}

// replica is a slice's grant on one instance.
type replica struct {
	rules int
	// The most that the instance may still allow, and the orders that last changed the rules.
	most    int
	resized Serial
	// The first orders that had it, and since when its install has been awaited.
	granted Serial
	since   time.Time
	// The last orders that steered to it, and when traffic may last have been sent to it.
	steered Serial
	used    time.Time
}

func (c *contract) end() {
	c.ended, c.ordered = true, 0
	c.halt()
}

func (c *contract) halt() { c.target, c.steer, c.ran = plan.Placement{}, nil, nil }

func (c *contract) wanted() bool { return !c.ended && c.banned == nil }

// tolerated ends soon after a ban, so that an agent cannot keep a banned slice by ignoring its orders.
func (c *contract) tolerated(now time.Time) bool { return now.Sub(c.unbanned) <= Patience }

func (c *contract) heeded(now time.Time) bool { return !c.ended && c.tolerated(now) }

func (r *Rounds) holds(c *contract, id string) bool {
	if c.copies[id] == nil {
		return false
	}
	_, held := r.instances[id].holdings[c.slice]
	return held
}

// ready also needs a report from after the grant, since an earlier order to remove the slice may have been on its way.
func (r *Rounds) ready(c *contract, id string) bool {
	return r.holds(c, id) && (names(c.steer, id) || r.instances[id].obeyed >= c.copies[id].granted)
}

// expire applies the time, the deaths and the bans to a contract.
func (r *Rounds) expire(now time.Time, c *contract) {
	maps.DeleteFunc(c.copies, func(id string, _ *replica) bool { return r.instances[id] == nil })
	maps.DeleteFunc(c.shunned, func(_ string, until time.Time) bool { return !now.Before(until) })
	if !c.asked.Expires.After(now) {
		c.end()
	}
	if c.banned = r.policy.Ban(now, c.slice); c.banned == nil || c.unbanned.IsZero() {
		c.unbanned = now
	}
	if c.banned != nil {
		c.halt()
	}
}

// review applies what the reports say about a contract, before it is planned.
func (r *Rounds) review(now time.Time, c *contract) {
	if c.member.obeyed >= c.ordered {
		c.awaited = now
	}
	c.stalled = now.Sub(c.awaited) > Patience || now.Sub(c.member.heard) > Patience
	if !c.wanted() {
		return
	}
	// Until the agent has had orders from this run, or while it ignores them, its own steering is what counts.
	if c.ordered == 0 || c.stalled {
		r.follow(c)
		return
	}
	c.steer = only(c.steer, func(id string) bool { return r.serves(c, id) })
	var dead, late bool
	for _, share := range c.target.Shares {
		switch replica := c.copies[share.Instance]; {
		case replica == nil:
			dead = true
		case !names(c.steer, share.Instance) && slices.ContainsFunc(c.wider, func(wide *contract) bool { return r.holds(wide, share.Instance) }):
			// The enclave would refuse the install.
			late = true
		case !r.ready(c, share.Instance) && now.Sub(replica.since) > Patience:
			late, c.shunned[share.Instance] = true, now.Add(backoff)
		}
	}
	// With no steering to fall back on, the copies that are left are still worth waiting for.
	if late || c.merging || dead && len(c.steer) > 0 {
		c.fallBack()
	}
	c.target.Shares = only(c.target.Shares, func(id string) bool { return c.copies[id] != nil || names(c.steer, id) })
}

// fallBack gives up a move, so that the next plan starts from where the traffic goes.
func (c *contract) fallBack() {
	c.target = plan.Placement{Rate: c.load.planned, Shares: c.steer}
	if c.allowed != nil {
		c.target.Rate = max(c.target.Rate, c.allowed.reserve)
	}
	var granted []int
	for _, share := range c.steer {
		if replica := c.copies[share.Instance]; replica != nil {
			granted = append(granted, replica.rules)
		}
	}
	if len(granted) > 0 {
		c.target.Rules = slices.Min(granted)
	}
}

// follow takes the steering that is in force as the plan. With no word from the agent, that is read from the traffic.
func (r *Rounds) follow(c *contract) {
	shares := c.asked.Steering
	if !c.told {
		shares = nil
		for _, id := range slices.Sorted(maps.Keys(c.copies)) {
			// No weight may be zero.
			shares = append(shares, plan.Share{Instance: id, Weight: 1 + r.arriving(c, id)})
		}
		shares = scaled(shares)
	}
	c.steer = only(shares, func(id string) bool { return r.serves(c, id) })
	c.fallBack()
}

// plannable leaves a contract that runs nowhere alone until its agent can install it.
func (c *contract) plannable() bool {
	return c.wanted() && c.allowed != nil && (!c.stalled || len(c.steer) > 0)
}

// request is what the planner is asked.
func (r *Rounds) request(c *contract) (plan.Slice, bool) {
	if c.merging {
		return plan.Slice{Rules: c.target.Rules, Rate: c.target.Rate, Pinned: true, Previous: c.target}, len(c.target.Shares) > 0
	}
	if !c.plannable() {
		return plan.Slice{}, false
	}
	previous := c.target
	if len(previous.Shares) == 0 && c.ran != nil {
		// A share on no live instance puts it ahead of new slices, at its old size before any growth.
		previous = plan.Placement{Rules: *c.ran, Shares: []plan.Share{{Weight: 1}}}
	}
	return plan.Slice{
		Rules: c.allowed.rules, Rate: max(c.allowed.reserve, c.load.planned), Pinned: c.stalled, Previous: previous, Avoid: r.avoided(c),
	}, true
}

func (c *contract) assignment() Assignment {
	a := Assignment{Prefix: c.slice.Prefix, Rules: c.target.Rules, Steer: c.steer, Problem: cmp.Or(c.banned, c.invalid, c.overQuota, c.unplaced)}
	if c.stalled && c.banned == nil {
		a.Problem = ErrUnconfirmed
	}
	for _, share := range slices.Concat(c.target.Shares, c.steer) {
		a.Install = append(a.Install, share.Instance)
	}
	slices.Sort(a.Install)
	a.Install = slices.Compact(a.Install)
	return a
}
