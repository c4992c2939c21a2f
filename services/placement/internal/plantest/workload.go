package plantest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"ixward/services/placement/internal/plan"
)

// Gigabit is 1 Gb/s in bytes a second.
const Gigabit = 1e9 / 8

// Random is a seeded source.
func Random(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

// Paper is the workload of the VIF paper's Figure 9, times a scale: 150,000 rules in 20,000 slices that draw 500 Gb/s.
// Its instances have the paper's 3,000 rules and 10 Gb/s, and there are a quarter more than the load needs.
func Paper(random *rand.Rand, scale int) Case {
	return Case{
		Instances: Fleet((250*scale+3)/4, 3000, 10*Gigabit),
		Slices:    LogNormal(random, 20_000*scale, 150_000*scale, 500*Gigabit*float64(scale), 2),
	}
}

// Fleet makes equal instances.
func Fleet(count, rules int, bandwidth float64) []plan.Instance {
	fleet := make([]plan.Instance, count)
	for index := range fleet {
		fleet[index] = plan.Instance{ID: fmt.Sprintf("filter-%d", index), Rules: rules, Bandwidth: bandwidth}
	}
	return fleet
}

// LogNormal divides exactly so many rules and so much traffic among slices, each with one rule at least. The logarithms
// of the rates have the deviation sigma, and those of the further rules 1.
func LogNormal(random *rand.Rand, count, rules int, rate, sigma float64) []plan.Slice {
	fractions := func(sigma float64) []float64 {
		values, total := make([]float64, count), 0.0
		for index := range values {
			values[index] = math.Exp(sigma * random.NormFloat64())
			total += values[index]
		}
		for index := range values {
			values[index] /= total
		}
		return values
	}
	sizes, rates := fractions(1), fractions(sigma)
	made, due, given := make([]plan.Slice, count), 0.0, 0
	for index := range made {
		due += sizes[index] * float64(rules-count)
		further := int(math.Round(due)) - given
		given += further
		made[index] = plan.Slice{Rules: 1 + further, Rate: rates[index] * rate}
	}
	return made
}

// After is the same case once a plan runs.
func (c Case) After(p plan.Plan) Case {
	next := Case{slices.Clone(c.Instances), slices.Clone(c.Slices)}
	for index := range next.Slices {
		next.Slices[index].Previous = p.Outcomes[index].Placement
	}
	return next
}

// Drift raises or lowers each slice's rate by a fraction.
func (c Case) Drift(random *rand.Rand, fraction float64) {
	for index := range c.Slices {
		c.Slices[index].Rate *= 1 + fraction*float64(2*random.IntN(2)-1)
	}
}

// Changed counts the running slices to which a plan gives other instances or other weights.
func (c Case) Changed(p plan.Plan) (count int) {
	for index, slice := range c.Slices {
		if len(slice.Previous.Shares) > 0 && !slices.Equal(slice.Previous.Shares, p.Outcomes[index].Shares) {
			count++
		}
	}
	return count
}

// Even is the use of every instance if the load could be spread evenly. No plan's objective is below this one's.
func (c Case) Even() Peaks {
	var load, capacity Peaks
	for _, slice := range c.Slices {
		load = Peaks{load.Memory + float64(slice.Rules), load.Bandwidth + slice.Rate}
	}
	for _, instance := range c.Instances {
		capacity = Peaks{capacity.Memory + float64(instance.Rules), capacity.Bandwidth + instance.Bandwidth}
	}
	return Peaks{load.Memory / capacity.Memory, load.Bandwidth / capacity.Bandwidth}
}
