package rounds_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/rounds"
)

// widening has a slice that takes most of an instance and all of the quota, and then asks for a wider one like it.
func widening(t *testing.T, filters int) (w *world, narrow, wide *contract) {
	w = newWorld(t, 1, filters)
	w.quota = rounds.Quota{Slices: 1, Rules: 800, Reserve: 2 * gigabit}
	narrow = w.signFor(0, "10.0.0.0/24")
	narrow.Rules, narrow.Reserve = 700, 2*gigabit
	w.run(settle)
	wide = w.signFor(0, "10.0.0.0/22")
	wide.Rules, wide.Reserve = 800, 2*gigabit
	return w, narrow, wide
}

func TestAWiderSliceTakesThePlaceOfANarrowerOne(t *testing.T) {
	for name, change := range map[string]func(*world, *contract){
		"alone":        func(*world, *contract) {},
		"with others":  func(w *world, _ *contract) { w.addFilter(); w.addFilter() },
		"narrow pipe":  func(w *world, _ *contract) { w.filters[0].Bandwidth = 3 * gigabit },
		"over its top": func(_ *world, narrow *contract) { narrow.traffic = 15 * gigabit },
	} {
		w, narrow, wide := widening(t, 1)
		change(w, narrow)
		f, steerings := w.filters[0], w.steerings
		w.run(settle)
		w.restart()
		w.run(time.Minute)
		require.Equal(t, []string{f.ID}, wide.on(), name)
		assert.NoError(t, wide.assignment.Problem, name)
		assert.Empty(t, w.holders(narrow), name)
		assert.Equal(t, []string{f.ID}, narrow.on(), name)
		assert.Equal(t, steerings+1, w.steerings, name)

		w.agents[0].contracts = []*contract{wide}
		w.run(rounds.Linger + settle)
		w.requireAtRest()
	}
}

func TestAWiderSliceIsGrantedBesideOneThatLingers(t *testing.T) {
	for rules, fits := range map[int]bool{800: true, 801: false} {
		w, narrow, wide := widening(t, 1)
		f := w.filters[0]
		w.quota.Rules, f.Rules, wide.Rules = 1000, 900, rules
		w.agents[0].contracts = nil
		w.sign(1, 100, 1)
		w.step()
		w.agents[0].contracts = []*contract{wide}
		w.run(rounds.Linger - 2*time.Second)
		assert.Equal(t, fits, len(wide.Steering) > 0)
		assert.Equal(t, 700, f.granted(narrow.slice))
		w.run(3 * time.Second)
		assert.Negative(t, f.granted(narrow.slice))
	}
}

func TestAWiderSliceThatEndsOutlastsTheTrafficOfThoseItReplaced(t *testing.T) {
	w, narrow, wide := widening(t, 1)
	w.run(settle)
	w.agents[0].contracts, w.agents[0].deaf = []*contract{narrow}, true
	w.run(5 * time.Minute)
	w.agents[0].deaf = false
	w.run(rounds.Linger - time.Second)
	assert.NotEmpty(t, w.holders(wide))
	assert.ErrorIs(t, narrow.assignment.Problem, plan.ErrFull)
	w.run(settle)
	w.requireAtRest()
}

func TestANarrowerSliceWaitsForAWiderOneToGo(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.signFor(0, "10.0.0.0/16")
	w.run(settle)
	w.agents[0].contracts = nil
	narrow := w.signFor(0, "10.0.0.0/24")
	w.run(settle)
	assert.Empty(t, narrow.assignment.Install)
	w.run(rounds.Linger)
	w.requireAtRest()
}

func TestNestingGainsAtMostOneQuota(t *testing.T) {
	w := newWorld(t, 1, 3)
	w.quota.Rules = 10
	admitted := 0
	for bits := 24; bits > 16; bits-- {
		c := w.signFor(0, fmt.Sprint("10.0.0.0/", bits))
		if w.run(settle); c.assignment.Problem == nil {
			admitted++
		}
	}
	assert.Equal(t, 2, admitted)
}
