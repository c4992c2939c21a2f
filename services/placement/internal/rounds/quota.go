package rounds

import (
	"errors"
	"fmt"
)

// ErrQuota is wrapped by the problem of a contract, or a change to one, that would take its member past a quota.
var ErrQuota = errors.New("the member's quota is used up")

// Quota bounds the sums over one member's contracts. Traffic is not among them: a member does not choose its floods.
type Quota struct {
	Slices, Rules int
	// In bytes a second.
	Reserve float64
}

type allowance struct {
	rules   int
	reserve float64
}

func (q Quota) plus(other Quota) Quota {
	return Quota{q.Slices + other.Slices, q.Rules + other.Rules, q.Reserve + other.Reserve}
}

func (q Quota) minus(other Quota) Quota {
	return q.plus(Quota{-other.Slices, -other.Rules, -other.Reserve})
}

func (q Quota) atMost(other Quota) Quota {
	return Quota{min(q.Slices, other.Slices), min(q.Rules, other.Rules), min(q.Reserve, other.Reserve)}
}

// usage is what a contract counts for with an allowance. Rules stay on an instance when the agent asks for fewer, so
// they count for as long as one has them or may take them.
func (r *Rounds) usage(c *contract, allowed *allowance) (usage Quota) {
	if allowed != nil {
		usage = Quota{1, allowed.rules, allowed.reserve}
	}
	for id, replica := range c.copies {
		usage.Slices, usage.Rules = 1, max(usage.Rules, replica.rules, replica.most, r.instances[id].holdings[c.slice].Rules)
	}
	return usage
}

// applyQuotas allows new contracts and changes, oldest first. It takes nothing from a contract that runs. One that
// has ended counts until its copies are gone, or a member could fill the fleet with those.
func (r *Rounds) applyQuotas() {
	used := map[uint32]Quota{}
	for _, c := range r.byAge {
		switch {
		case len(c.target.Shares)+len(c.copies) == 0 && c.ran == nil:
			c.allowed, c.unplaced = nil, nil
		case c.allowed == nil && len(c.target.Shares) > 0 && len(c.copies) > 0:
			// It ran before a restart.
			c.allowed = &allowance{rules: c.target.Rules}
		}
		used[c.slice.Member] = used[c.slice.Member].plus(r.usage(c, c.allowed))
	}
	for _, c := range r.byAge {
		asked := &allowance{c.asked.Rules, c.asked.Reserve}
		if c.overQuota = nil; !c.wanted() || c.invalid != nil || c.allowed != nil && *c.allowed == *asked {
			continue
		}
		var replaced Quota
		for _, narrow := range c.narrower {
			replaced = replaced.plus(r.usage(narrow, narrow.allowed))
		}
		before := used[c.slice.Member]
		after := before.minus(r.usage(c, c.allowed)).plus(r.usage(c, asked))
		if c.overQuota = r.policy.Quota(c.slice.Member).admit(before, after, replaced); c.overQuota == nil {
			c.allowed, used[c.slice.Member] = asked, after
		}
	}
}

// admit lets a member that is past a lowered quota use less, but not more. The credit for what a slice replaces is at
// most one quota, since nothing makes the member end those, and it could nest slice upon slice.
func (q Quota) admit(before, after, replaced Quota) error {
	net := after.minus(replaced.atMost(q))
	const gigabit = 1e9 / 8
	switch {
	case after.Slices > before.Slices && net.Slices > q.Slices:
		return fmt.Errorf("%w: it would have %d slices, and may have %d", ErrQuota, net.Slices, q.Slices)
	case after.Rules > before.Rules && net.Rules > q.Rules:
		return fmt.Errorf("%w: it would have %d rules, and may have %d", ErrQuota, net.Rules, q.Rules)
	case after.Reserve > before.Reserve+1 && net.Reserve > q.Reserve+1:
		return fmt.Errorf("%w: it would reserve %.3g Gb/s, and may reserve %.3g", ErrQuota, net.Reserve/gigabit, q.Reserve/gigabit)
	}
	return nil
}
