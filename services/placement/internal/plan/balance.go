package plan

import (
	"cmp"
	"slices"
)

const (
	// Moves bring an instance to within this of the even use. Going closer would take many more of them.
	margin = 0.05
	// Running slices move for the sake of balance only if a peak then falls by this much.
	worthwhile = 0.1
)

// relieve takes traffic off overloaded instances. It never overloads another, so a flood that the fleet cannot carry
// does not spread to every member.
func (f *fleet) relieve() {
	aim := f.aim(size{}, margin)
	f.shedTraffic(f.overloaded, aim)
	f.shedTraffic(f.overloaded, aim.brim())
}

// balance moves running slices if the fleet has become lopsided, as it is after gaining an instance.
func (f *fleet) balance() {
	aim, level := f.aim(size{}, margin), f.level(size{})
	if f.peak().rate >= max(level.rate, idle)+margin+worthwhile {
		trial := f.trial()
		trial.shedTraffic(func(j int) bool { return !f.closed[j] }, aim)
		f.adopt(trial, worthwhile*f.alpha)
	}
	aim.ceiling = size{max(level.rules, idle) + margin, min(1, max(f.peak().rate, idle))}
	if f.peak().rules >= aim.ceiling.rules+worthwhile {
		trial := f.trial()
		trial.shedRules(aim)
		f.adopt(trial, worthwhile)
	}
}

func (f *fleet) adopt(trial *fleet, gain float64) {
	if f.objective(f.peak())-f.objective(trial.peak()) >= gain {
		*f = *trial
	}
}

// shedTraffic brings the chosen instances down to the aim's ceiling, as far as the others have room under it.
func (f *fleet) shedTraffic(chosen func(j int) bool, aim aim) {
	var residents [][]int
	for j := range f.instances {
		excess := func() float64 { return -f.room(j, aim.ceiling.rate) }
		done := func() bool { return excess() <= tolerance*f.capacity[j].rate }
		if !chosen(j) || done() {
			continue
		}
		if residents == nil {
			residents = f.residents()
		}
		queue := residents[j]
		rate := func(s int) float64 { return f.spots[s].parts[find(f.spots[s].parts, j)].rate }
		slices.SortStableFunc(queue, func(a, b int) int { return cmp.Compare(rate(b), rate(a)) })

		// New weights need no install, so they come first.
		queue = slices.DeleteFunc(queue, func(s int) bool {
			if others := f.without(s, j); len(others) > 0 && rate(s) >= sliver*f.capacity[j].rate && !done() {
				amount := min(rate(s), excess())
				parts, left := f.topUp(s, others, amount, aim.ceiling.rate)
				f.shift(s, j, parts, amount-left)
			}
			return find(f.spots[s].parts, j) < 0
		})
		for len(queue) > 0 && !done() {
			// The lightest slice that is enough by itself, or else the heaviest.
			enough, _ := slices.BinarySearchFunc(queue, excess(), func(s int, excess float64) int { return cmp.Compare(excess, rate(s)) })
			pick := max(0, enough-1)
			s := queue[pick]
			copy(queue[1:], queue[:pick])
			queue = queue[1:]
			if f.moveWhole(s, j, aim) {
				continue
			}
			amount := min(rate(s), excess())
			parts, left := f.spread(s, f.without(s, j), size{f.spots[s].rules, amount}, aim)
			f.shift(s, j, parts, amount-left)
			if !f.hasRoom(aim.ceiling.rate) {
				break
			}
		}
	}
}

// shedRules brings instances down to the aim's ceiling for memory, moving the largest slices that fit elsewhere.
func (f *fleet) shedRules(aim aim) {
	for j, queue := range f.residents() {
		slices.SortStableFunc(queue, func(a, b int) int { return cmp.Compare(f.spots[b].rules, f.spots[a].rules) })
		for _, s := range queue {
			if f.closed[j] || f.use(j).rules <= aim.ceiling.rules || f.spots[s].rules == 0 {
				break
			}
			f.moveWhole(s, j, aim)
		}
	}
}

// gather drops the copies that a slice no longer needs, as when its flood is over.
func (f *fleet) gather() {
	ceiling := f.aim(size{}, 0).ceiling.rate
	for s := range f.spots {
		for len(f.spots[s].parts) > 1 && !f.jobs[s].pinned {
			lightest := slices.MinFunc(f.spots[s].parts, func(a, b part) int { return cmp.Compare(a.rate, b.rate) })
			// The margin keeps this from undoing a split that a small change in load would make again.
			parts, left := f.topUp(s, f.without(s, lightest.on), lightest.rate, ceiling-margin)
			if left > 0 {
				// A copy with next to no traffic can go whatever the level.
				if lightest.rate >= sliver/2*f.capacity[lightest.on].rate {
					break
				}
				if parts, left = f.topUp(s, f.without(s, lightest.on), lightest.rate, min(ceiling+margin, 1-margin)); left > 0 {
					break
				}
			}
			f.put(s, spot{rules: f.spots[s].rules, parts: parts})
		}
	}
}

// moveWhole takes a slice off an instance if that adds no copy.
func (f *fleet) moveWhole(s, j int, aim aim) bool {
	old := f.spots[s]
	parts, left := f.spread(s, f.without(s, j), size{old.rules, old.parts[find(old.parts, j)].rate}, aim)
	if left > 0 || len(parts) > len(old.parts) {
		return false
	}
	f.put(s, spot{rules: old.rules, parts: parts})
	return true
}

// shift records that an amount of a slice's traffic went from an instance to its other parts.
func (f *fleet) shift(s, j int, others []part, amount float64) {
	if amount <= 0 {
		return
	}
	old := f.spots[s]
	if rate := old.parts[find(old.parts, j)].rate; rate-amount > tolerance*rate {
		others = append(others, part{j, rate - amount})
	}
	f.put(s, spot{rules: old.rules, parts: others})
}

func (f *fleet) without(s, j int) []part {
	return slices.DeleteFunc(slices.Clone(f.spots[s].parts), func(p part) bool { return p.on == j })
}

func (f *fleet) hasRoom(ceiling float64) bool {
	for j := range f.instances {
		if !f.closed[j] && f.room(j, ceiling) >= sliver*f.capacity[j].rate {
			return true
		}
	}
	return false
}
