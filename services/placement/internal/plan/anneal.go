package plan

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// The search takes this many steps for each piece, within a bound on the pieces and instances that it visits.
	stepsPerPiece = 20_000
	effort        = 6_000_000
	// With fewer steps than this for each piece, it would not beat packing, which does well on so many slices.
	leastSteps = 200
	restarts   = 4
	// What a further copy must gain in the objective.
	copyCost = 0.001
	// The weight of the mean square use, which guides the search where a step leaves the peaks as they are.
	smoothing = 0.05
	// The weight of traffic beyond an instance's bandwidth. The search may pass through such states, but not end in one.
	overloadCost = 4
)

// piece is one copy of a slice. The pieces of a slice are adjacent in a layout.
type piece struct {
	slice int
	part
}

// search is simulated annealing over the slices that run nowhere yet, since moving those costs nothing.
type search struct {
	// Without the slices that are searched.
	*fleet
	random *rand.Rand
	// The load of the layout that was last scored.
	added []size
}

// anneal improves on packing when slices are few and large, where one unlucky choice costs several per cent. It says
// whether it ended with the batch within every capacity.
func (f *fleet) anneal(batch []int) bool {
	var layout []piece
	batch = slices.DeleteFunc(slices.Clone(batch), func(s int) bool { return len(f.spots[s].parts) == 0 })
	for _, s := range batch {
		for _, part := range f.spots[s].parts {
			layout = append(layout, piece{s, part})
		}
	}
	steps := f.steps(len(layout))
	if steps == 0 {
		return false
	}
	a := search{f.trial(), rand.New(rand.NewPCG(1, 1)), make([]size, len(f.instances))} //nolint:gosec // Plans must repeat.
	for _, s := range batch {
		a.put(s, spot{rules: f.spots[s].rules})
	}
	best, found := a.run(layout, steps)
	if !found {
		return false
	}
	for len(best) > 0 {
		s, count := best[0].slice, copies(best)
		var parts []part
		for _, piece := range best[:count] {
			if piece.rate > 0 {
				parts = append(parts, piece.part)
			}
		}
		a.put(s, spot{rules: f.spots[s].rules, parts: parts})
		best = best[count:]
	}
	*f = *a.fleet
	return true
}

// steps is the length of a search over so many pieces, or 0 if it is not worth making.
func (f *fleet) steps(pieces int) int {
	if len(f.instances) < 2 {
		return 0
	}
	steps := min(stepsPerPiece*pieces, effort/(pieces+len(f.instances)))
	if steps < leastSteps*pieces {
		return 0
	}
	return steps
}

// run gives the best layout that fits, of those that it met.
func (a *search) run(current []piece, steps int) (best []piece, found bool) {
	lowest := math.Inf(1)
	energy, fits := a.score(current)
	if fits {
		best, lowest = slices.Clone(current), energy
	}
	// A step changes the objective by about one slice's share of an instance.
	hot := 0.1 * min(1, float64(len(a.instances))/float64(len(current)))
	cooling := math.Pow(0.01, restarts/float64(steps))
	var next []piece
	for range restarts {
		for temperature, step := hot, 0; step < steps/restarts; temperature, step = temperature*cooling, step+1 {
			var ok bool
			if next, ok = a.vary(append(next[:0], current...)); !ok {
				continue
			}
			score, fits := a.score(next)
			if score > energy+temperature*a.random.ExpFloat64() {
				continue
			}
			current, next, energy = next, current, score
			if fits && score < lowest {
				best, lowest = append(best[:0], current...), score
			}
		}
	}
	return best, best != nil
}

// vary moves, swaps, adds or drops a copy, or has two instances trade all that they have.
func (a *search) vary(layout []piece) ([]piece, bool) {
	index, j := a.random.IntN(len(layout)), a.random.IntN(len(a.instances))
	chosen := layout[index]
	allowed := func(s, j int) bool {
		return a.welcome(s, j) && !slices.ContainsFunc(layout, func(p piece) bool { return p.slice == s && p.on == j })
	}
	switch kind := a.random.IntN(11); {
	case kind < 4 && !allowed(chosen.slice, j):
		return layout, false
	case kind < 3:
		layout[index].on = j
	case kind < 4:
		layout = slices.Insert(layout, index, piece{chosen.slice, part{on: j}})
		first := slices.IndexFunc(layout, func(p piece) bool { return p.slice == chosen.slice })
		return layout, copies(layout[first:]) <= MaxCopies
	case kind < 8:
		other := &layout[a.random.IntN(len(layout))]
		if !allowed(chosen.slice, other.on) || !allowed(other.slice, chosen.on) {
			return layout, false
		}
		layout[index].on, other.on = other.on, chosen.on
	case kind < 9:
		// Between unequal instances, no run of small steps leads there.
		for index, piece := range layout {
			switch piece.on {
			case j:
				layout[index].on = chosen.on
			case chosen.on:
				layout[index].on = j
			}
		}
		return layout, !slices.ContainsFunc(layout, func(p piece) bool { return !a.welcome(p.slice, p.on) })
	default:
		layout = slices.Delete(layout, index, index+1)
		return layout, slices.ContainsFunc(layout, func(p piece) bool { return p.slice == chosen.slice })
	}
	return layout, true
}

// score sets the rates of a layout, and gives its energy and whether it is within every capacity.
func (a *search) score(layout []piece) (energy float64, fits bool) {
	clear(a.added)
	for _, piece := range layout {
		a.added[piece.on] = a.added[piece.on].plus(size{a.spots[piece.slice].rules, piece.rate})
	}
	// Slices that share an instance affect each other, so one pass is not enough.
	for range 3 {
		for rest := layout; len(rest) > 0; {
			count := copies(rest)
			if count > 1 || rest[0].rate != a.jobs[rest[0].slice].flow() {
				a.pour(rest[:count])
			}
			rest = rest[count:]
		}
	}
	var peak size
	var squares, excess float64
	for j, added := range a.added {
		if a.closed[j] {
			continue
		}
		use := a.loads[j].plus(added).over(a.capacity[j])
		peak = peak.atLeast(use)
		squares += use.rules*use.rules + a.alpha*use.rate*use.rate
		excess += max(0, min(added.rules, a.held[j]+added.rules-a.capacity[j].rules)) / a.capacity[j].rules
		if added.rate > 0 {
			excess += max(0, use.rate-1-tolerance)
		}
	}
	energy = a.objective(peak) + smoothing*squares/float64(len(a.added)) + copyCost*float64(len(layout))
	return energy + overloadCost*excess, excess == 0
}

// pour divides a slice's traffic so that its instances are equally used, leaving dry those that are above that level.
func (a *search) pour(pieces []piece) {
	for _, piece := range pieces {
		a.added[piece.on].rate -= piece.rate
	}
	load := func(j int) float64 { return a.loads[j].rate + a.added[j].rate }
	flow, level := a.jobs[pieces[0].slice].flow(), math.Inf(1)
	for {
		traffic, bandwidth := flow, 0.0
		for _, piece := range pieces {
			if load(piece.on) <= level*a.capacity[piece.on].rate {
				traffic, bandwidth = traffic+load(piece.on), bandwidth+a.capacity[piece.on].rate
			}
		}
		if traffic/bandwidth >= level {
			break
		}
		level = traffic / bandwidth
	}
	// The heaviest piece takes the remainder, so that rounding neither loses a quiet slice nor adds to it.
	heaviest := 0
	for index, piece := range pieces {
		if pieces[index].rate = max(0, level*a.capacity[piece.on].rate-load(piece.on)); pieces[index].rate > pieces[heaviest].rate {
			heaviest = index
		}
	}
	for index, piece := range pieces {
		if index != heaviest {
			flow -= piece.rate
		}
	}
	pieces[heaviest].rate = max(flow, math.SmallestNonzeroFloat64)
	for _, piece := range pieces {
		a.added[piece.on].rate += piece.rate
	}
}

// copies counts the pieces of the first slice.
func copies(layout []piece) int {
	count := 1
	for count < len(layout) && layout[count].slice == layout[0].slice {
		count++
	}
	return count
}
