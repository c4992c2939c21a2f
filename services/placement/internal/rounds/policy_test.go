package rounds_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/rounds"
)

func (w *world) signFor(member int, prefix string) *contract {
	c := w.sign(member, 10, 0.1)
	c.Prefix = netip.MustParsePrefix(prefix)
	c.slice.Prefix = c.Prefix
	return c
}

func TestABanEndsTheSteeringAndThenTheGrant(t *testing.T) {
	w, c, f := started(t, 2)
	w.banned[c.slice] = true
	w.step()
	assert.ErrorIs(t, c.assignment.Problem, errBanned)
	assert.Empty(t, c.Steering)
	assert.Empty(t, c.assignment.Install)
	w.run(rounds.Linger)
	assert.Equal(t, []string{f.ID}, w.holders(c))
	w.run(2 * time.Second)
	assert.Empty(t, w.holders(c))
	assert.Zero(t, w.orders.Demand.More)

	clear(w.banned)
	w.run(settle)
	w.requireAtRest()
}

func TestABanNeedsNoHelpFromTheAgent(t *testing.T) {
	for name, hinder := range map[string]func(*world){
		"deaf":    func(w *world) { w.agents[0].deaf = true },
		"cut":     func(w *world) { w.agents[0].cut = true },
		"restart": func(w *world) { w.agents[0].deaf = true; w.restart(); w.run(rounds.Silence) },
	} {
		w, c, f := started(t, 2)
		w.banned[c.slice] = true
		hinder(w)
		w.run(rounds.Patience + rounds.Linger - 2*time.Second)
		require.NotEmpty(t, w.holders(c), name)
		// The agent's traffic is about to point at nothing, which a world does not allow.
		for range 4 {
			w.now = w.now.Add(time.Second)
			w.report()
			w.orders, _ = w.rounds.Round(w.now)
		}
		assert.Empty(t, w.orders.Grants[f.ID], name)
		assert.ErrorIs(t, w.orders.Assignments[c.slice.Member][0].Problem, errBanned, name)
	}
}

// Every step of a world checks that no instance is granted two slices that overlap.
func TestOverlappingSlicesGetInstancesOfTheirOwn(t *testing.T) {
	w := newWorld(t, 1, 3)
	w.filters[0].Rules, w.filters[0].Bandwidth = 100_000, 1000*gigabit
	for member, prefix := range []string{"10.0.0.0/24", "10.0.0.0/24", "10.0.0.0/16", "10.0.1.0/24"} {
		w.signFor(member, prefix)
	}
	w.run(2 * settle)
	w.requireAtRest()

	late := w.signFor(4, "10.0.0.128/25")
	w.run(settle)
	assert.ErrorIs(t, late.assignment.Problem, plan.ErrFull)
	assert.ErrorContains(t, late.assignment.Problem, "overlaps")
	assert.Equal(t, 1, w.orders.Demand.More)
	w.addFilter()
	w.run(settle)
	w.requireAtRest()
}

func TestOverlappingSlicesThatLoseTheirInstancesTogether(t *testing.T) {
	w := newWorld(t, 1, 2)
	first, second := w.signFor(0, "10.0.0.0/24"), w.signFor(1, "10.0.0.0/24")
	w.run(settle)
	w.filters[0].dead, w.filters[1].dead = true, true
	w.addFilter()
	w.run(settle)
	assert.Equal(t, []string{"filter-2"}, first.on())
	assert.ErrorIs(t, second.assignment.Problem, plan.ErrFull)
	w.addFilter()
	w.run(settle)
	w.requireAtRest()
}

func TestRulesCountUntilTheyHaveLeftTheInstance(t *testing.T) {
	w, first, f := started(t, 2)
	w.quota.Rules, first.Rules, first.keepsRules = 100, 1, true
	second := w.sign(0, 99, 1)
	w.run(time.Minute)
	require.Equal(t, 100, f.held[first.slice].Rules)
	assert.ErrorIs(t, second.assignment.Problem, rounds.ErrQuota)
	first.keepsRules = false
	w.run(settle)
	w.requireAtRest()
}

func TestRulesCountUntilTheInstanceHasHeardOfALowerGrant(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.quota.Rules = 100
	first := w.sign(0, 100, 1)
	first.keepsRules = true
	w.run(settle)
	w.filters[0].down = link{{w.now.Add(settle), func() {}}}
	first.Rules = 1
	second := w.sign(0, 99, 1)
	w.run(settle - time.Second)
	assert.ErrorIs(t, second.assignment.Problem, rounds.ErrQuota)
	w.run(settle)
	assert.NotEmpty(t, second.Steering)
}

func TestRefusedGrowthKeepsTheOldSizeThroughAnOutage(t *testing.T) {
	for problem, refuse := range map[error]func(*world, *contract){
		rounds.ErrQuota:  func(w *world, c *contract) { w.quota.Rules, c.Rules = 100, 101 },
		plan.ErrTooLarge: func(_ *world, c *contract) { c.Rules = 1001 },
	} {
		w, c, f := started(t, 1)
		refuse(w, c)
		f.dead = true
		w.run(settle)
		require.Empty(t, c.Steering)
		w.addFilter()
		w.run(settle)
		assert.Equal(t, []string{"filter-1"}, c.on(), problem)
		assert.Equal(t, 100, w.filters[1].held[c.slice].Rules, problem)
		assert.ErrorIs(t, c.assignment.Problem, problem)
	}
}

func TestAFloodSpreadsNoWiderThanARoster(t *testing.T) {
	w, c, _ := started(t, plan.MaxCopies+8)
	c.traffic = 350 * gigabit
	w.run(settle)
	assert.Len(t, c.Steering, plan.MaxCopies)
	assert.NotEmpty(t, w.orders.Overloaded)
}
