package plan_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/plantest"
)

func anyInstance(random *rand.Rand) plan.Instance {
	return plan.Instance{
		ID: fmt.Sprintf("filter-%x", random.Uint32()), Rules: 500 * (1 + random.IntN(4)), Bandwidth: 10 * gigabit * float64(1+random.IntN(3)),
	}
}

func anySlice(random *rand.Rand, scale float64) plan.Slice {
	slice := fresh(int(300*scale*random.ExpFloat64()), 4*scale*random.ExpFloat64()*random.ExpFloat64())
	if random.IntN(8) == 0 {
		slice.Rate = 0
	}
	return slice
}

// disturb does one of the things that happen to a fleet.
func disturb(random *rand.Rand, c *plantest.Case, scale float64) {
	j, slice := random.IntN(len(c.Instances)), &c.Slices[random.IntN(len(c.Slices))]
	switch random.IntN(10) {
	case 0:
		c.Instances[j] = anyInstance(random)
	case 1:
		c.Instances = append(c.Instances, anyInstance(random))
	case 2:
		c.Instances[j].Draining = !c.Instances[j].Draining
	case 3:
		c.Instances[j].Reserved = random.IntN(300)
	case 4:
		slice.Avoid = append(plantest.On(slice.Previous.Shares), c.Instances[j].ID)[random.IntN(2):]
	case 5:
		slice.Pinned = !slice.Pinned
	case 6:
		slice.Rules = anySlice(random, 2*scale).Rules
	case 7:
		slice.Rate = anySlice(random, 5).Rate
	case 8:
		c.Drift(random, 0.3)
	case 9:
		c.Slices = append(c.Slices[1:], anySlice(random, scale))
	}
}

// histories calls back with each plan of fleets that are disturbed at random, from nearly empty to far too full.
func histories(t *testing.T, visit func(t *testing.T, c plantest.Case, p plan.Plan)) {
	for seed := range 40 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, scale := plantest.Random(seed), []float64{1, 0.3, 0.02}[seed%3]
			var c plantest.Case
			for range 1 + random.IntN(8) {
				c.Instances = append(c.Instances, anyInstance(random))
			}
			for range 1 + random.IntN(int(5/scale)*len(c.Instances)) {
				c.Slices = append(c.Slices, anySlice(random, scale))
			}
			for range 12 {
				p := checked(t, c)
				visit(t, c, p)
				c = c.After(p)
				for range 1 + random.IntN(4) {
					disturb(random, &c, scale)
				}
			}
		})
	}
}

func TestEveryPlanKeepsItsPromises(t *testing.T) {
	histories(t, func(t *testing.T, c plantest.Case, p plan.Plan) {
		isDeterministic(t, c, p)
		c, p = rest(t, c, p)
		refusesOnlyWhatCannotFit(t, c, p)
		sparesOnlyWhatCanGo(t, c, p)
	})
}

func isDeterministic(t *testing.T, c plantest.Case, p plan.Plan) {
	c.Instances = slices.Clone(c.Instances)
	slices.Reverse(c.Instances)
	require.Equal(t, p, checked(t, c))
}

func refusesOnlyWhatCannotFit(t *testing.T, c plantest.Case, p plan.Plan) {
	rules, rates := map[string]int{}, map[string]float64{}
	for _, outcome := range p.Outcomes {
		for _, share := range outcome.Shares {
			rules[share.Instance] += outcome.Rules
			rates[share.Instance] += outcome.Rate * share.Weight
		}
	}
	for index, slice := range c.Slices {
		if len(p.Outcomes[index].Shares) > 0 || !errors.Is(p.Outcomes[index].Problem, plan.ErrFull) {
			continue
		}
		require.Positive(t, p.Demand.More)
		for _, i := range c.Instances {
			fits := i.Reserved+rules[i.ID]+slice.Rules <= i.Rules && rates[i.ID]+slice.Rate < 0.999*i.Bandwidth
			require.False(t, fits && !i.Draining && !slices.Contains(slice.Avoid, i.ID), "slice %d fits on %s", index, i.ID)
		}
	}
}

// rest plans the same input again until nothing changes. One plan can free memory that only the next may use.
func rest(t *testing.T, c plantest.Case, p plan.Plan) (plantest.Case, plan.Plan) {
	for range 6 {
		c = c.After(p)
		next := checked(t, c)
		if slices.EqualFunc(p.Outcomes, next.Outcomes, func(a, b plan.Outcome) bool { return a.Rules == b.Rules && slices.Equal(a.Shares, b.Shares) }) {
			return c, next
		}
		p = next
	}
	require.Fail(t, "the plans do not settle")
	return c, p
}

func sparesOnlyWhatCanGo(t *testing.T, c plantest.Case, p plan.Plan) {
	if len(p.Demand.Spare) == 0 {
		return
	}
	for index := range c.Instances {
		c.Instances[index].Draining = c.Instances[index].Draining || slices.Contains(p.Demand.Spare, c.Instances[index].ID)
	}
	drained := checked(t, c)
	for _, outcome := range drained.Outcomes {
		for _, share := range outcome.Shares {
			require.NotContains(t, p.Demand.Spare, share.Instance)
		}
	}
	require.Zero(t, drained.Demand.More)
}

func TestNewerSlicesNeverCostAnOlderOneItsPlace(t *testing.T) {
	for seed := range 30 {
		random := plantest.Random(seed)
		c := on(2 + random.IntN(4))
		for range 150 * len(c.Instances) {
			c.Slices = append(c.Slices, anySlice(random, 0.03))
		}
		all := checked(t, c)
		first := slices.IndexFunc(all.Outcomes, func(o plan.Outcome) bool { return o.Problem != nil })
		require.Positive(t, first, "seed %d", seed)
		c.Slices = c.Slices[:first+1]
		require.ErrorIs(t, checked(t, c).Outcomes[first].Problem, plan.ErrFull, "seed %d", seed)
		require.Greater(t, max(c.Even().Memory, c.Even().Bandwidth), 0.97, "seed %d", seed)
	}
}
