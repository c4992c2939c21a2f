package plan

import (
	"cmp"
	"math"
	"slices"
)

const (
	// A slice under this fraction of an instance's even load takes the best of the first `choices` instances that fit
	// it, which keeps the time for a plan linear in the size of the fleet.
	small   = 0.1
	choices = 64
)

// aim guides the search for room.
type aim struct {
	// The use that no instance is taken past.
	ceiling size
	// What an instance carries, on average, when all is placed.
	mean size
	// The worth of one rule and of one byte a second.
	price size
}

// aim is for a fleet that is about to take more load. Its ceiling is `slack` above the even use of bandwidth.
func (f *fleet) aim(more size, slack float64) aim {
	load, _ := f.totals()
	load = load.plus(more).atLeast(size{1, 1})
	count := float64(len(f.instances))
	return aim{
		ceiling: size{1, min(1, max(f.level(more).rate, idle)+slack)},
		mean:    load.over(size{count, count}),
		price:   size{1, f.alpha}.over(load),
	}
}

// brim is the same aim with all capacity allowed.
func (a aim) brim() aim {
	a.ceiling = size{1, 1}
	return a
}

// spread finds room for more traffic of a slice, beside the parts that it keeps. It changes nothing, and gives the
// parts that the slice would have and the traffic for which there is no room. It adds as few copies as it can.
func (f *fleet) spread(s int, kept []part, need size, aim aim) ([]part, float64) {
	parts, left := f.topUp(s, kept, need.rate, aim.ceiling.rate)
	if need.rate = left; left == 0 {
		return parts, 0
	}
	// The caller may yet add the instance that it is relieving.
	most := MaxCopies - 1 - len(parts)
	if most <= 0 {
		return parts, left
	}
	if j, ok := f.cheapest(s, need, aim); ok {
		return append(parts, part{j, left}), 0
	}
	var rooms []part
	for j := range f.instances {
		if room := f.room(j, aim.ceiling.rate); room >= sliver*f.capacity[j].rate && f.takes(s, j, need.rules, aim) {
			rooms = append(rooms, part{j, room})
		}
	}
	slices.SortStableFunc(rooms, func(a, b part) int { return cmp.Compare(b.rate, a.rate) })
	rooms = rooms[:min(most, len(rooms))]
	var found float64
	for count, room := range rooms {
		if found += room.rate; found >= left*(1-tolerance) {
			for _, room := range rooms[:count+1] {
				parts = append(parts, part{room.on, room.rate * left / found})
			}
			return parts, 0
		}
	}
	return append(parts, rooms...), left - found
}

// topUp gives traffic to copies that exist, which costs no install.
func (f *fleet) topUp(s int, kept []part, rate, ceiling float64) ([]part, float64) {
	parts := slices.Clone(kept)
	for index, part := range parts {
		if room := f.room(part.on, ceiling); f.welcome(s, part.on) && room >= min(rate, sliver*f.capacity[part.on].rate) {
			taken := min(room, rate)
			parts[index].rate += taken
			rate -= taken
		}
	}
	return parts, rate
}

// takes says whether an instance can have a new copy of a slice.
func (f *fleet) takes(s, j int, rules float64, aim aim) bool {
	return f.loads[j].rules+rules <= aim.ceiling.rules*f.capacity[j].rules &&
		f.held[j]+f.extra(s, j, rules) <= f.capacity[j].rules &&
		f.welcome(s, j) && find(f.spots[s].parts, j) < 0
}

// cheapest picks an instance for a whole copy. Each resource costs more the fuller it is, so a slice with many rules
// and little traffic goes where the opposite kind went.
func (f *fleet) cheapest(s int, need size, aim aim) (best int, ok bool) {
	count := len(f.instances)
	wanted, lowest := count, math.Inf(1)
	if need.rules < small*aim.mean.rules && need.rate < small*aim.mean.rate {
		wanted = choices
	}
	for tried := 0; tried < count && wanted > 0; tried++ {
		if f.cursor++; f.cursor == count {
			f.cursor = 0
		}
		j := f.cursor
		if f.room(j, aim.ceiling.rate+tolerance) < need.rate || !f.takes(s, j, need.rules, aim) {
			continue
		}
		wanted--
		use := f.loads[j].plus(need).over(f.capacity[j])
		if cost := need.rules*aim.price.rules*use.rules + need.rate*aim.price.rate*use.rate; cost < lowest {
			best, lowest, ok = j, cost, true
		}
	}
	return best, ok
}

// settle gives a slice the kept parts and room for the rest of its need, or fails and changes nothing.
func (f *fleet) settle(s int, kept []part, need size, aim aim) bool {
	parts, left := f.spread(s, kept, need, aim)
	if left > 0 && aim != aim.brim() {
		parts, left = f.spread(s, kept, need, aim.brim())
	}
	if left == 0 {
		f.put(s, spot{rules: need.rules, parts: parts})
	}
	return left == 0
}

// relocate gives a slice a number of rules and takes it off the instances that it must leave, or fails and changes nothing.
func (f *fleet) relocate(s int, rules float64, leaves func(j int) bool, aim aim) bool {
	old := f.spots[s]
	var kept, gone []part
	for _, part := range old.parts {
		if leaves(part.on) {
			gone = append(gone, part)
		} else {
			kept = append(kept, part)
		}
	}
	if len(gone) == 0 {
		old.rules = rules
		f.put(s, old)
		return true
	}
	return f.settle(s, kept, size{rules, sum(gone)}, aim)
}
