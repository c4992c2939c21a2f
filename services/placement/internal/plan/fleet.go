package plan

import "slices"

// Fractions of an instance's capacity.
const (
	// tolerance absorbs rounding.
	tolerance = 1e-9
	// Below idle, evening out the load is not worth a copy or a move: each costs the victim an attestation.
	idle = 0.25
	// sliver is the least room that is worth a further copy.
	sliver = 0.01
)

// size is an amount of both resources, or a use of both as fractions of a capacity.
type size struct{ rules, rate float64 }

func (a size) plus(b size) size    { return size{a.rules + b.rules, a.rate + b.rate} }
func (a size) minus(b size) size   { return size{a.rules - b.rules, a.rate - b.rate} }
func (a size) over(b size) size    { return size{a.rules / b.rules, a.rate / b.rate} }
func (a size) atLeast(b size) size { return size{max(a.rules, b.rules), max(a.rate, b.rate)} }

// job is a slice as it was asked for.
type job struct {
	size
	avoid []int
	// The live instances that have it, each with `installed` rules.
	home        []int
	installed   float64
	ran, pinned bool
	problem     error
}

// flow is never zero, so that the parts of a quiet slice still have proportions.
func (j *job) flow() float64 { return max(j.rate, 1e-6) }

// part is the traffic of one copy.
type part struct {
	on   int
	rate float64
}

func sum(parts []part) (rate float64) {
	for _, part := range parts {
		rate += part.rate
	}
	return rate
}

func find(parts []part, j int) int {
	return slices.IndexFunc(parts, func(p part) bool { return p.on == j })
}

// spot is where a slice is. Its parts never change, so that copies of a fleet can share them.
type spot struct {
	rules float64
	parts []part
	// The previous shares still hold.
	untouched bool
}

// fleet is a plan in the making. By convention s is the index of a slice, and j that of an instance.
type fleet struct {
	alpha     float64
	instances []Instance
	index     map[string]int
	capacity  []size
	largest   size
	jobs      []job

	closed []bool
	spots  []spot
	loads  []size
	// The rules on each instance before anything is removed.
	held []float64
	// Where the next search for an instance starts.
	cursor int
}

func newFleet(alpha float64, instances []Instance, slices int) *fleet {
	f := &fleet{
		alpha: alpha, instances: instances, index: map[string]int{},
		jobs: make([]job, slices), spots: make([]spot, slices), loads: make([]size, len(instances)),
	}
	for j, instance := range instances {
		f.index[instance.ID] = j
		f.capacity = append(f.capacity, size{float64(instance.Rules), instance.Bandwidth})
		f.largest = f.largest.atLeast(f.capacity[j])
		f.closed = append(f.closed, instance.Draining)
		f.held = append(f.held, float64(instance.Reserved))
	}
	return f
}

// trial is a copy to try something on. Assigning it to the fleet adopts the result.
func (f *fleet) trial() *fleet {
	t := *f
	t.closed, t.spots, t.loads, t.held = slices.Clone(f.closed), slices.Clone(f.spots), slices.Clone(f.loads), slices.Clone(f.held)
	return &t
}

func (f *fleet) put(s int, next spot) {
	old := f.spots[s]
	for _, part := range old.parts {
		f.loads[part.on] = f.loads[part.on].minus(size{old.rules, part.rate})
		f.held[part.on] -= f.extra(s, part.on, old.rules)
	}
	for _, part := range next.parts {
		f.loads[part.on] = f.loads[part.on].plus(size{next.rules, part.rate})
		f.held[part.on] += f.extra(s, part.on, next.rules)
	}
	f.spots[s] = next
}

// extra is the memory that a copy takes beyond what the instance already gives to the slice.
func (f *fleet) extra(s, j int, rules float64) float64 {
	if job := &f.jobs[s]; slices.Contains(job.home, j) {
		return max(0, rules-job.installed)
	}
	return rules
}

func (f *fleet) welcome(s, j int) bool { return !f.closed[j] && !slices.Contains(f.jobs[s].avoid, j) }

func (f *fleet) use(j int) size { return f.loads[j].over(f.capacity[j]) }

func (f *fleet) overloaded(j int) bool { return f.use(j).rate > 1+2*tolerance }

// room is the traffic that an instance can take before its use reaches the ceiling.
func (f *fleet) room(j int, ceiling float64) float64 {
	return ceiling*f.capacity[j].rate - f.loads[j].rate
}

// peak is the highest use among the instances that stay.
func (f *fleet) peak() (peak size) {
	for j := range f.instances {
		if !f.closed[j] {
			peak = peak.atLeast(f.use(j))
		}
	}
	return peak
}

func (f *fleet) objective(peak size) float64 { return peak.rules + f.alpha*max(peak.rate, idle) }

// totals is the load on all instances, and the capacity of those that stay.
func (f *fleet) totals() (load, capacity size) {
	for j := range f.instances {
		load = load.plus(f.loads[j])
		if !f.closed[j] {
			capacity = capacity.plus(f.capacity[j])
		}
	}
	return load, capacity
}

// level is the use of every instance if the load, and more, were spread evenly.
func (f *fleet) level(more size) size {
	load, capacity := f.totals()
	return load.plus(more).over(capacity.atLeast(size{1, 1}))
}

// residents lists the slices that may be moved off each instance.
func (f *fleet) residents() [][]int {
	residents := make([][]int, len(f.instances))
	for s, spot := range f.spots {
		for _, part := range spot.parts {
			if !f.jobs[s].pinned {
				residents[part.on] = append(residents[part.on], s)
			}
		}
	}
	return residents
}
