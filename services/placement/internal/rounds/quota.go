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

func (q *Quota) add(a *allowance, times int) {
	if a != nil {
		*q = Quota{q.Slices + times, q.Rules + times*a.rules, q.Reserve + float64(times)*a.reserve}
	}
}

// applyQuotas allows new contracts and changes, oldest first. It takes nothing from a contract that runs. One that
// has ended counts until its copies are gone, or a member could fill the fleet with those.
func (r *Rounds) applyQuotas() {
	used := map[uint32]*Quota{}
	for _, c := range r.byAge {
		if used[c.slice.Member] == nil {
			used[c.slice.Member] = &Quota{}
		}
		switch {
		case len(c.target.Shares)+len(c.copies) == 0:
			c.allowed, c.unplaced = nil, nil
		case c.allowed == nil && len(c.target.Shares) > 0:
			// It ran before a restart.
			c.allowed = &allowance{rules: c.target.Rules}
		}
		used[c.slice.Member].add(c.allowed, 1)
	}
	for _, c := range r.byAge {
		if c.overQuota = nil; c.ended || c.banned != nil || c.invalid != nil {
			continue
		}
		before, asked := used[c.slice.Member], &allowance{c.asked.Rules, c.asked.Reserve}
		if c.allowed != nil && *c.allowed == *asked {
			continue
		}
		after := *before
		after.add(c.allowed, -1)
		after.add(asked, 1)
		if c.overQuota = r.policy.Quota(c.slice.Member).admit(*before, after); c.overQuota == nil {
			c.allowed, *before = asked, after
		}
	}
}

// admit lets a member that is past a lowered quota use less, but not more.
func (q Quota) admit(before, after Quota) error {
	const gigabit = 1e9 / 8
	switch {
	case after.Slices > max(q.Slices, before.Slices):
		return fmt.Errorf("%w: it would have %d slices, and may have %d", ErrQuota, after.Slices, q.Slices)
	case after.Rules > max(q.Rules, before.Rules):
		return fmt.Errorf("%w: it would have %d rules, and may have %d", ErrQuota, after.Rules, q.Rules)
	case after.Reserve > max(q.Reserve, before.Reserve)+1:
		return fmt.Errorf("%w: it would reserve %.3g Gb/s, and may reserve %.3g", ErrQuota, after.Reserve/gigabit, q.Reserve/gigabit)
	}
	return nil
}
