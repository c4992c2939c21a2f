package plan

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// packingSlack is how far past the even use a whole slice may take an instance before it is replicated instead.
const packingSlack = 0.005

// admit places slices that run nowhere. If not all fit, the older ones have the room.
func (f *fleet) admit(waiting []int) {
	if len(waiting) == 0 {
		return
	}
	load, capacity := f.totals()
	var likely []int
	for _, s := range waiting {
		if more := load.plus(f.need(s)); more.rules <= capacity.rules && more.rate <= capacity.rate {
			likely, load = append(likely, s), more
		}
	}
	packed, ok := f.pack(likely)
	if !ok {
		// The search only ever raises its lower end, so the last success is the longest.
		packed = f
		sort.Search(len(likely)-1, func(last int) bool {
			trial, ok := f.pack(likely[:last+1])
			if ok {
				packed = trial
			}
			return !ok
		})
	}
	*f = *packed

	aim := f.aim(size{}, margin)
	for _, s := range waiting {
		if len(f.spots[s].parts) == 0 && !f.settle(s, nil, f.need(s), aim) {
			f.jobs[s].problem = f.refusal(s, f.need(s))
		}
	}
}

func (f *fleet) need(s int) size { return size{f.spots[s].rules, f.jobs[s].flow()} }

// pack tries to place all of a batch, largest first, so that the small slices even out what the large ones leave.
func (f *fleet) pack(batch []int) (*fleet, bool) {
	var total size
	for _, s := range batch {
		total = total.plus(f.need(s))
	}
	aim := f.aim(total, packingSlack)
	// Nothing is gained by staying under a peak that is already there.
	aim.ceiling.rate = min(1, max(aim.ceiling.rate, f.peak().rate))

	type entry struct {
		slice int
		bulk  float64
	}
	order := make([]entry, len(batch))
	for index, s := range batch {
		bulk := f.need(s).over(aim.mean)
		order[index] = entry{s, max(bulk.rules, bulk.rate)}
	}
	slices.SortFunc(order, func(a, b entry) int { return cmp.Or(cmp.Compare(b.bulk, a.bulk), a.slice-b.slice) })

	trial, tight := f.trial(), false
	for _, each := range order {
		if trial.settle(each.slice, nil, f.need(each.slice), aim) {
			continue
		}
		if len(batch) == 1 || f.steps(len(batch)) == 0 {
			return nil, false
		}
		// Overfill an instance, and leave it to the search to make all fit.
		if tight = true; !trial.force(each.slice) {
			return nil, false
		}
	}
	return trial, !tight || trial.anneal(batch)
}

func (f *fleet) force(s int) bool {
	for j := range f.instances {
		if f.welcome(s, j) {
			f.put(s, spot{rules: f.spots[s].rules, parts: []part{{j, f.jobs[s].flow()}}})
			return true
		}
	}
	return false
}

// refusal names the resource that a slice lacks.
func (f *fleet) refusal(s int, need size) error {
	var open bool
	var free size
	for j := range f.instances {
		if !f.welcome(s, j) {
			continue
		}
		open = true
		rules := f.capacity[j].rules - f.held[j]
		free.rules = max(free.rules, rules)
		if rules >= need.rules {
			free.rate += max(0, f.room(j, 1))
		}
	}
	const gigabit = 1e9 / 8
	switch {
	case !open:
		return fmt.Errorf("%w: no instance is live, staying and allowed for the slice", ErrFull)
	case free.rules < need.rules:
		return fmt.Errorf("%w: the slice has %.0f rules, and no instance has room for more than %.0f", ErrFull, need.rules, free.rules)
	}
	return fmt.Errorf("%w: the slice needs %.3g Gb/s, and the instances with room for its rules have %.3g Gb/s free",
		ErrFull, need.rate/gigabit, free.rate/gigabit)
}

// grow makes room for the added rules of running slices. One that finds none runs on with the rules that it has.
func (f *fleet) grow() {
	aim := f.aim(size{}, margin)
	for s := range f.jobs {
		job, spot := &f.jobs[s], f.spots[s]
		if len(spot.parts) == 0 || job.rules <= spot.rules {
			continue
		}
		tooSmall := func(j int) bool { return f.held[j]+job.rules-spot.rules > f.capacity[j].rules }
		if job.pinned && slices.ContainsFunc(job.home, tooSmall) || !f.relocate(s, job.rules, tooSmall, aim) {
			job.problem = fmt.Errorf("%w: there is no room for the slice to grow from %.0f rules to %.0f", ErrFull, spot.rules, job.rules)
		}
	}
}

// evacuate moves slices off the instances that are draining or that they avoid, as far as there is room.
func (f *fleet) evacuate() {
	aim := f.aim(size{}, margin)
	for s, spot := range f.spots {
		unwelcome := func(j int) bool { return !f.welcome(s, j) }
		if !f.jobs[s].pinned && slices.ContainsFunc(spot.parts, func(p part) bool { return unwelcome(p.on) }) {
			f.relocate(s, spot.rules, unwelcome, aim)
		}
	}
}
