package rounds

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"ixward/services/placement/internal/plan"
)

// MaxContracts bounds one agent's report, whatever its quota.
const MaxContracts = 4096

// maxKnown bounds a member's contracts with those that have ended, which only a round takes away.
const maxKnown = 3 * MaxContracts

// Instance takes a report or refuses it. The warning names a holding whose figures were left out.
func (r *Rounds) Instance(now time.Time, report InstanceReport) (warning, refusal error) {
	described := plan.Instance{ID: report.ID, Rules: report.Rules, Bandwidth: report.Bandwidth, Draining: report.Draining}
	if err := described.Validate(); err != nil {
		return nil, err
	}
	// An enclave holds a prefix once. Repeats would each be every other's rival, which takes memory by the square.
	held := make(map[netip.Prefix]bool, len(report.Holdings))
	for _, holding := range report.Holdings {
		prefix := holding.Slice.Prefix.Masked()
		if held[prefix] {
			return nil, fmt.Errorf("the report has two slices for %s", prefix)
		}
		held[prefix] = true
	}
	i := r.instances[report.ID]
	if i == nil {
		if len(r.instances) == plan.MaxInstances {
			return nil, fmt.Errorf("the fleet has its limit of %d instances", plan.MaxInstances)
		}
		i = &instance{}
		r.instances[report.ID] = i
	}
	i.Instance, i.heard, i.obeyed = described, now, r.issued(report.Obeyed)
	before := i.holdings
	i.holdings = make(map[Slice]Holding, len(report.Holdings))
	for _, holding := range report.Holdings {
		if err := plan.ValidateSize(holding.Rules, holding.Rate); err != nil {
			// The slice is still there, and a bad figure is no reason to steer away from it.
			holding.Rules, holding.Rate = before[holding.Slice].Rules, before[holding.Slice].Rate
			warning = cmp.Or(warning, fmt.Errorf("the last figures for %s stay in use: %w", holding.Slice.Prefix, err))
		}
		i.holdings[holding.Slice] = holding
	}
	return warning, nil
}

// Agent takes a report, or refuses all of it and changes nothing. A contract's invalid size goes in its assignment.
func (r *Rounds) Agent(now time.Time, report AgentReport) error {
	if len(report.Contracts) > MaxContracts {
		return fmt.Errorf("the report has %d contracts: the limit is %d", len(report.Contracts), MaxContracts)
	}
	listed, added := map[Slice]bool{}, 0
	for _, asked := range report.Contracts {
		slice := Slice{report.Member, asked.Prefix}
		switch {
		case !asked.Prefix.IsValid() || asked.Prefix != asked.Prefix.Masked():
			return fmt.Errorf("%s is not a prefix, or has bits set past its length", asked.Prefix)
		case len(asked.Avoid) > plan.MaxInstances:
			return fmt.Errorf("%s avoids %d instances: the limit is %d", asked.Prefix, len(asked.Avoid), plan.MaxInstances)
		case listed[slice]:
			return fmt.Errorf("the report has two contracts for %s", asked.Prefix)
		}
		if err := plan.ValidateShares(asked.Steering); err != nil {
			return fmt.Errorf("the steering of %s: %w", asked.Prefix, err)
		}
		if listed[slice] = true; r.find(slice) == nil {
			added++
		}
	}

	m := r.member(report.Member)
	if known := len(m.contracts) + added; added > 0 && known > maxKnown {
		return fmt.Errorf("the member would have %d contracts with those that have just ended: the limit is %d", known, maxKnown)
	}
	m.heard, m.obeyed = now, r.issued(report.Obeyed)
	for slice, c := range m.contracts {
		if !listed[slice] {
			c.end()
		}
	}
	for _, asked := range report.Contracts {
		slice := Slice{report.Member, asked.Prefix}
		if c := m.contracts[slice]; c != nil || asked.Expires.After(now) {
			r.contract(slice).update(asked)
		}
	}
	return nil
}

// issued gives 0 for a serial that is not from this run.
func (r *Rounds) issued(serial Serial) Serial {
	if serial < r.first || serial > r.serial {
		return 0
	}
	return serial
}

func (r *Rounds) member(number uint32) *member {
	if r.members[number] == nil {
		r.members[number] = &member{contracts: map[Slice]*contract{}}
	}
	return r.members[number]
}

func (r *Rounds) find(slice Slice) *contract {
	if m := r.members[slice.Member]; m != nil {
		return m.contracts[slice]
	}
	return nil
}

func (r *Rounds) contract(slice Slice) *contract {
	m := r.member(slice.Member)
	if m.contracts[slice] == nil {
		m.contracts[slice] = &contract{slice: slice, member: m, copies: map[string]*replica{}, shunned: map[string]time.Time{}}
		r.byAge = append(r.byAge, m.contracts[slice])
	}
	return m.contracts[slice]
}

func (c *contract) update(asked Contract) {
	c.asked, c.invalid, c.ended, c.told = asked, plan.ValidateSize(asked.Rules, asked.Reserve), false, true
}

// adopt takes over what an instance holds when it is first heard. Traffic may be steered to any of it.
func (r *Rounds) adopt(now time.Time) {
	for _, id := range slices.Sorted(maps.Keys(r.instances)) {
		i := r.instances[id]
		if i.adopted {
			continue
		}
		i.adopted = true
		for _, slice := range slices.SortedFunc(maps.Keys(i.holdings), Slice.compare) {
			holding, known := i.holdings[slice], r.find(slice) != nil
			c := r.contract(slice)
			if !known {
				// A victim whose port is flooded may be unable to report. Its filter stays until it can, or expires.
				c.asked, c.ended = Contract{Prefix: slice.Prefix, Rules: holding.Rules, Expires: holding.Expires}, !c.member.heard.IsZero()
			}
			c.copies[id] = &replica{rules: holding.Rules, granted: r.serial, since: now, steered: r.serial, used: now}
		}
	}
}
