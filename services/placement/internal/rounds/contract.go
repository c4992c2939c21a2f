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

	// Those whose prefixes overlap its own.
	rivals []*contract
	// When a round last found it free of any ban.
	unbanned time.Time

	banned, invalid, overQuota, unplaced error
}

// replica is a slice's grant on one instance.
type replica struct {
	rules int
	// The first orders that had it, and since when its install has been awaited.
	granted Serial
	since   time.Time
	// The last orders that steered to it, and when traffic may last have been sent to it.
	steered Serial
	used    time.Time
}

func (c *contract) end() {
	c.ended, c.target, c.steer, c.ordered = true, plan.Placement{}, nil, 0
}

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

// review applies what the reports and the time say about a contract, before it is planned.
func (r *Rounds) review(now time.Time, c *contract) {
	maps.DeleteFunc(c.copies, func(id string, _ *replica) bool { return r.instances[id] == nil })
	maps.DeleteFunc(c.shunned, func(_ string, until time.Time) bool { return !now.Before(until) })
	if !c.asked.Expires.After(now) {
		c.end()
	}
	if c.ended {
		return
	}
	if c.member.obeyed >= c.ordered {
		c.awaited = now
	}
	c.stalled = now.Sub(c.awaited) > Patience || now.Sub(c.member.heard) > Patience
	if c.banned = r.policy.Ban(now, c.slice); c.banned == nil || c.unbanned.IsZero() {
		c.unbanned = now
	}
	if c.banned != nil {
		c.target, c.steer = plan.Placement{}, nil
		return
	}
	// Until the agent has had orders from this run, or while it ignores them, its own steering is what counts.
	if c.ordered == 0 || c.stalled {
		r.follow(c)
		return
	}
	c.steer = only(c.steer, func(id string) bool { return r.holds(c, id) })
	var dead, late bool
	for _, share := range c.target.Shares {
		switch replica := c.copies[share.Instance]; {
		case replica == nil:
			dead = true
		case !r.ready(c, share.Instance) && now.Sub(replica.since) > Patience:
			late, c.shunned[share.Instance] = true, now.Add(backoff)
		}
	}
	// A slice that runs nowhere keeps its dead shares, which put it ahead of new slices.
	if late || dead && len(c.steer) > 0 {
		c.fallBack()
	}
}

// fallBack gives up a move, so that the next plan starts from where the traffic goes.
func (c *contract) fallBack() {
	c.target = plan.Placement{Rate: c.load.planned, Shares: c.steer}
	for index, share := range c.steer {
		if rules := c.copies[share.Instance].rules; index == 0 || rules < c.target.Rules {
			c.target.Rules = rules
		}
	}
}

// follow takes the steering that is in force as the plan. With no word from the agent, that is read from the traffic.
func (r *Rounds) follow(c *contract) {
	shares := c.asked.Steering
	if !c.told {
		// No weight may be zero.
		var total float64
		shares = nil
		for _, id := range slices.Sorted(maps.Keys(c.copies)) {
			rate := 1 + r.instances[id].holdings[c.slice].Rate
			shares, total = append(shares, plan.Share{Instance: id, Weight: rate}), total+rate
		}
		for index := range shares {
			shares[index].Weight /= total
		}
	}
	c.steer = only(shares, func(id string) bool { return r.holds(c, id) })
	c.fallBack()
}

// request is what the planner is asked. A contract that runs nowhere is not placed until its agent can install it.
func (c *contract) request() (plan.Slice, bool) {
	if c.ended || c.banned != nil || c.allowed == nil || c.stalled && len(c.steer) == 0 {
		return plan.Slice{}, false
	}
	return plan.Slice{
		Rules: c.allowed.rules, Rate: max(c.allowed.reserve, c.load.planned), Pinned: c.stalled, Previous: c.target,
		Avoid: slices.AppendSeq(append(c.barred(), c.asked.Avoid...), maps.Keys(c.shunned)),
	}, true
}

// advance takes the steps of a move that are safe now.
func (r *Rounds) advance(now time.Time, c *contract) {
	ready := func(id string) bool { return r.ready(c, id) }
	for _, share := range c.target.Shares {
		if c.copies[share.Instance] == nil {
			c.copies[share.Instance] = &replica{granted: r.serial, since: now}
		}
		c.copies[share.Instance].rules = c.target.Rules
	}

	// Some of the new copies are better than none, but otherwise they would be sent more than was planned for them.
	if installed := only(c.target.Shares, ready); len(installed) > 0 && (len(installed) == len(c.target.Shares) || len(c.steer) == 0) {
		c.steer = installed
	}
	if c.told && !c.ended && (c.ordered == 0 || !slices.Equal(c.steer, c.sent)) {
		c.ordered, c.sent = r.serial, c.steer
	}

	// An agent cannot keep a banned slice by ignoring its orders.
	heeded := !c.ended && now.Sub(c.unbanned) <= Patience
	for id, replica := range c.copies {
		if ready(id) || !names(c.target.Shares, id) {
			replica.since = now
		}
		if names(c.steer, id) {
			replica.steered = r.serial
		}
		// Orders that steer to it may yet be obeyed, until the agent confirms later ones.
		if heeded && (replica.steered != 0 && c.member.obeyed <= replica.steered || names(c.asked.Steering, id) && r.holds(c, id)) {
			replica.used = now
		}
		if !names(c.target.Shares, id) && now.Sub(replica.used) > Linger {
			delete(c.copies, id)
		}
	}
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
