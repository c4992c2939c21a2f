package plan_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/plantest"
)

const gigabit = plantest.Gigabit

func checked(t *testing.T, c plantest.Case) plan.Plan {
	t.Helper()
	p := planner(t).Plan(c.Instances, c.Slices)
	_, err := c.Check(p)
	require.NoError(t, err)
	return p
}

func planner(t *testing.T) plan.Planner {
	planner, err := plan.New(1)
	require.NoError(t, err)
	return planner
}

// on has instances of 1,000 rules and 10 Gb/s.
func on(instances int, wanted ...plan.Slice) plantest.Case {
	return plantest.Case{Instances: plantest.Fleet(instances, 1000, 10*gigabit), Slices: wanted}
}

func fresh(rules int, gigabits float64) plan.Slice {
	return plan.Slice{Rules: rules, Rate: gigabits * gigabit}
}

func running(rules int, gigabits float64, instance string) plan.Slice {
	slice := fresh(rules, gigabits)
	slice.Previous = plan.Placement{Rules: rules, Rate: slice.Rate, Shares: []plan.Share{{Instance: instance, Weight: 1}}}
	return slice
}

func TestAHeavySliceIsReplicatedByCapacityAndGatheredAfterwards(t *testing.T) {
	c := on(2, fresh(10, 30))
	c.Instances[1].Bandwidth = 40 * gigabit
	p := checked(t, c)
	require.Len(t, p.Outcomes[0].Shares, 2)
	assert.InDelta(t, 0.2, p.Outcomes[0].Shares[0].Weight, 0.001)

	c = c.After(p)
	c.Slices[0].Rate = gigabit
	assert.Equal(t, []plan.Share{{Instance: "filter-1", Weight: 1}}, checked(t, c).Outcomes[0].Shares)
}

func TestALightSliceIsNotReplicated(t *testing.T) {
	for _, outcome := range checked(t, on(8, fresh(1, 2), fresh(0, 0))).Outcomes {
		assert.Len(t, outcome.Shares, 1)
	}
}

func TestAFloodMovesOnlyItsOwnSlice(t *testing.T) {
	c := on(6, running(10, 1, "filter-0"), running(10, 1, "filter-0"), running(10, 1, "filter-1"))
	c.Slices[1].Rate = 30 * gigabit
	p := checked(t, c)
	assert.Empty(t, p.Overloaded)
	assert.Equal(t, 1, c.Changed(p))
}

func TestAFloodBeyondTheFleetEvictsNobodyAndOverloadsOneInstance(t *testing.T) {
	c := on(3, running(10, 1, "filter-0"), running(10, 1, "filter-1"), fresh(10, 1))
	c.Slices[0].Rate = 78 * gigabit
	p := checked(t, c)
	assert.Equal(t, []string{"filter-0"}, p.Overloaded)
	assert.ErrorIs(t, p.Outcomes[2].Problem, plan.ErrFull)
	assert.Equal(t, 7, p.Demand.More, "80 Gb/s at 80% is 10 instances")
}

func TestASliceLeavesAnInstanceOnlyForAnother(t *testing.T) {
	for name, disturb := range map[string]func(*plantest.Case){
		"avoided":  func(c *plantest.Case) { c.Slices[0].Avoid = []string{"filter-0"} },
		"draining": func(c *plantest.Case) { c.Instances[0].Draining = true },
	} {
		c := on(2, running(600, 1, "filter-0"))
		disturb(&c)
		assert.Equal(t, []string{"filter-1"}, plantest.On(checked(t, c).Outcomes[0].Shares), name)

		c.Slices = append(c.Slices, running(600, 1, "filter-1"))
		p := checked(t, c)
		assert.ErrorIs(t, p.Outcomes[0].Problem, plan.ErrStuck, name)
		assert.Zero(t, c.Changed(p), name)
		assert.Positive(t, p.Demand.More, name)
	}
}

func TestAFullFleetRefusesTheNewest(t *testing.T) {
	p := checked(t, on(2, fresh(400, 1), fresh(400, 1), fresh(600, 1), fresh(500, 1), fresh(300, 1), fresh(10, 17), fresh(10, 1)))
	for index, outcome := range p.Outcomes {
		assert.Equal(t, index == 4 || index == 5, len(outcome.Shares) == 0, "slice %d", index)
	}
	assert.ErrorContains(t, p.Outcomes[4].Problem, "has 300 rules")
	assert.ErrorContains(t, p.Outcomes[5].Problem, "needs 17 Gb/s")
}

func TestSlicesThatFitOnlyOneWayAreAllPlaced(t *testing.T) {
	for _, outcome := range checked(t, on(2, fresh(500, 1), fresh(500, 1), fresh(400, 1), fresh(300, 1), fresh(300, 1))).Outcomes {
		assert.NoError(t, outcome.Problem)
	}
}

func TestADeadInstancesSliceComesBeforeAnOlderOneThatWaits(t *testing.T) {
	p := checked(t, on(1, fresh(600, 1), running(600, 1, "dead")))
	assert.ErrorIs(t, p.Outcomes[0].Problem, plan.ErrFull)
	assert.NoError(t, p.Outcomes[1].Problem)
}

func TestASliceThatCannotGrowRunsOn(t *testing.T) {
	c := on(2, running(400, 1, "filter-0"), running(400, 1, "filter-0"), running(300, 1, "filter-1"))
	c.Slices[0].Rules = 700
	assert.Equal(t, []string{"filter-1"}, plantest.On(checked(t, c).Outcomes[0].Shares))
	for rules, problem := range map[int]error{701: plan.ErrFull, 1001: plan.ErrTooLarge, -1: plan.ErrInvalid} {
		c.Slices[0].Rules = rules
		outcome := checked(t, c).Outcomes[0]
		assert.ErrorIs(t, outcome.Problem, problem)
		assert.Equal(t, c.Slices[0].Previous, outcome.Placement)
	}
}

func TestBadSlicesAreNamedAndHarmNoOther(t *testing.T) {
	good := on(3, plantest.LogNormal(plantest.Random(1), 12, 1500, 15*gigabit, 1)...)
	want := checked(t, good)
	weighted := func(weights ...float64) (slice plan.Slice) {
		for _, weight := range weights {
			slice.Previous.Shares = append(slice.Previous.Shares, plan.Share{Instance: "filter-0", Weight: weight})
		}
		return slice
	}
	for message, bad := range map[string]plan.Slice{
		"rate is NaN":            {Rate: math.NaN()},
		"rate is +Inf":           {Rate: math.Inf(1)},
		"rate is -1":             {Rate: -1},
		"rate is 1e+300":         {Rate: 1e300},
		"has -5 rules":           {Rules: -5},
		"the largest holds 1000": {Rules: 1001},
		`"filter-0" is NaN`:      weighted(math.NaN()),
		`"filter-0" twice`:       weighted(0.5, 0.5),
	} {
		p := planner(t).Plan(good.Instances, slices.Concat([]plan.Slice{bad}, good.Slices))
		assert.ErrorContains(t, p.Outcomes[0].Problem, message)
		p.Outcomes = p.Outcomes[1:]
		assert.Equal(t, want, p, message)
	}
}

func TestBadInstancesAreNamedAndLeftOut(t *testing.T) {
	c := on(2, fresh(100, 8), fresh(100, 3))
	want := checked(t, c)
	for message, bad := range map[string]plan.Instance{
		"no ID":             {Rules: 1, Bandwidth: 1},
		"carries NaN":       {ID: "bad", Rules: 1, Bandwidth: math.NaN()},
		"room for -1 rules": {ID: "bad", Rules: -1, Bandwidth: 1},
		"listed again":      {ID: "filter-0", Rules: 1, Bandwidth: 1},
	} {
		p := planner(t).Plan(append(slices.Clip(c.Instances), bad), c.Slices)
		require.Len(t, p.Ignored, 1)
		assert.ErrorContains(t, p.Ignored[0], message)
		assert.Equal(t, want.Outcomes, p.Outcomes)
	}
	_, err := plan.New(math.NaN())
	assert.ErrorContains(t, err, "alpha is NaN")
}

func TestAnEmptyFleetAsksForAnInstanceOnlyIfItHasWork(t *testing.T) {
	assert.Zero(t, checked(t, on(0)).Demand)
	p := checked(t, on(0, fresh(1, 1)))
	assert.ErrorContains(t, p.Outcomes[0].Problem, "no instance is live")
	assert.Equal(t, 1, p.Demand.More)
}

func TestDemandHasHysteresis(t *testing.T) {
	demand := func(instances int, gigabits float64) plan.Demand {
		return checked(t, on(instances, plantest.LogNormal(plantest.Random(1), 500, 500, gigabits*gigabit, 1)...)).Demand
	}
	assert.Zero(t, demand(10, 79))
	assert.Equal(t, 1, demand(10, 81).More)
	assert.Zero(t, demand(11, 79))
	assert.Zero(t, demand(11, 61))
	assert.Len(t, demand(11, 59).Spare, 1)
	assert.Len(t, demand(11, 0).Spare, 10)
}

func TestNoInstanceIsSpareIfItsSlicesFitNowhereElse(t *testing.T) {
	assert.Zero(t, checked(t, on(8, slices.Repeat([]plan.Slice{fresh(501, 0)}, 8)...)).Demand)
}

func TestANewInstanceTakesLoadOfEitherKind(t *testing.T) {
	for _, slice := range []plan.Slice{running(1, 1, "filter-0"), running(100, 0, "filter-0")} {
		c := on(2, slices.Repeat([]plan.Slice{slice}, 8)...)
		assert.Equal(t, 4, c.Changed(checked(t, c)))
	}
}

func TestDriftMovesFewSlices(t *testing.T) {
	const seeds, steps = 10, 20
	for _, shape := range []struct{ slices, instances int }{{15, 4}, {200, 10}, {2000, 20}} {
		var first, all int
		for seed := range seeds {
			random := plantest.Random(seed)
			c := on(shape.instances, plantest.LogNormal(random, shape.slices, 500*shape.instances, 8*gigabit*float64(shape.instances), 2)...)
			for index := range c.Slices {
				c.Slices[index].Rules = min(c.Slices[index].Rules, 500)
			}
			p := checked(t, c)
			for step := range steps {
				c = c.After(p)
				c.Drift(random, 0.1)
				p = checked(t, c)
				if all += c.Changed(p); step == 0 {
					first += c.Changed(p)
				}
			}
		}
		once, each := float64(first)/float64(seeds*shape.slices), float64(all)/float64(seeds*steps*shape.slices)
		t.Logf("%d slices: %.3f%% change after one drift, and %.3f%% a step over %d", shape.slices, 100*once, 100*each, steps)
		assert.Less(t, max(once, each), 0.05)
	}
}
