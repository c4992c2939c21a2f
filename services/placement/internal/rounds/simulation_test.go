package rounds_test

import (
	"flag"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/rounds"
)

var seeds = flag.Int("seeds", 18, "how many histories to simulate")

func (w *world) disturb() {
	random := w.random
	f, a := w.filters[random.IntN(len(w.filters))], w.agents[random.IntN(len(w.agents))]
	c := w.sign(random.IntN(len(w.agents)), 1+random.IntN(150), random.ExpFloat64())
	c.Expires = w.now.Add(time.Duration(5+random.IntN(200)) * time.Second)
	// Some overlap, each with another member's.
	if prefix := netip.MustParsePrefix("10.0.0.0/8"); random.IntN(4) == 0 && !slices.ContainsFunc(w.contracts(), func(other *contract) bool {
		return other.slice == rounds.Slice{Member: c.slice.Member, Prefix: prefix}
	}) {
		c.Prefix, c.slice.Prefix = prefix, prefix
	}
	all := w.contracts()
	c = all[random.IntN(len(all))]
	switch random.IntN(12) {
	case 0:
		f.dead = true
		w.addFilter()
	case 1:
		// Only its link to placement fails, so it comes back with its slices.
		f.dead = !f.dead
	case 2:
		f.Draining = !f.Draining
	case 3:
		f.refuses = !f.refuses
	case 4:
		a.deaf = !a.deaf
	case 5:
		a.cut = !a.cut
	case 6:
		w.restart()
	case 7:
		c.traffic = 25 * gigabit * random.Float64()
	case 8:
		c.traffic /= 10
	case 9:
		c.Avoid = c.on()
	case 10:
		c.Rules = 1 + random.IntN(500)
	case 11:
		a.contracts = slices.DeleteFunc(a.contracts, func(other *contract) bool { return other == c })
	}
}

// Every step of a world checks that no traffic is steered to an instance that lacks the slice, that no orders name a
// dead instance, and that grants fit in memory and do not overlap.
func TestRoundsAreSafeUnderFaultsAndThenSettle(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed, 3+seed%4)
			w.delay, w.noise = seed%3, 0.05
			for member := range 12 {
				w.sign(member%4, 1+w.random.IntN(200), w.random.ExpFloat64())
			}
			for range 40 {
				w.disturb()
				w.run(time.Duration(w.random.IntN(12)) * time.Second)
			}

			for _, a := range w.agents {
				a.deaf, a.cut = false, false
			}
			for _, f := range w.filters {
				f.refuses = false
			}
			for range 12 {
				w.run(30 * time.Second)
				for range w.orders.Demand.More {
					w.addFilter()
				}
			}
			steerings := w.steerings
			w.run(3 * time.Minute)
			require.Equal(t, steerings, w.steerings, "the steering still changes")
			require.Zero(t, w.orders.Demand.More)
			w.requireAtRest()
		})
	}
}

// All contracts lie in one /22, so most overlap, within a member and between members.
func TestOverlapsAreSafeWhileInstancesDieAndAgentsFallSilent(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, seed, 2+seed%3)
			w.delay, w.noise = seed%3, 0.05
			w.signFor(2, "10.0.0.0/24")
			for range 40 {
				w.disturbOverlaps()
				w.run(time.Duration(w.random.IntN(12)) * time.Second)
			}
			for _, a := range w.agents {
				a.deaf, a.cut = false, false
				a.endNested()
			}
			for range 12 {
				w.run(20 * time.Second)
				for range w.orders.Demand.More {
					w.addFilter()
				}
			}
			w.run(time.Minute)
			w.requireAtRest()
		})
	}
}

func (w *world) disturbOverlaps() {
	random := w.random
	member := random.IntN(len(w.agents))
	a := w.agents[member]
	prefix := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(random.IntN(4))}), 22+random.IntN(3)).Masked()
	if !slices.ContainsFunc(a.contracts, func(c *contract) bool { return c.Prefix == prefix }) {
		c := w.signFor(member, prefix.String())
		c.Rules, c.traffic = 1+random.IntN(600), 3*gigabit*random.ExpFloat64()
	}
	switch random.IntN(8) {
	case 0:
		for _, f := range w.filters {
			f.dead = f.dead || random.IntN(3) > 0
		}
		w.addFilter()
	case 1:
		w.addFilter()
	case 2:
		f := w.filters[random.IntN(len(w.filters))]
		f.dead = !f.dead
	case 3:
		a.cut = !a.cut
	case 4:
		a.deaf = !a.deaf
	case 5:
		w.restart()
	case 6:
		a.endNested()
	case 7:
		index := random.IntN(len(a.contracts))
		a.contracts = slices.Delete(a.contracts, index, index+1)
	}
}

func (a *agent) endNested() {
	all := slices.Clone(a.contracts)
	a.contracts = slices.DeleteFunc(a.contracts, func(c *contract) bool {
		return slices.ContainsFunc(all, func(wide *contract) bool { return replaces(wide.slice, c.slice) })
	})
}

func (w *world) requireAtRest() {
	traffic, copies := map[string]float64{}, 0
	for _, c := range w.contracts() {
		require.NoError(w.t, c.assignment.Problem)
		require.NotEmpty(w.t, c.Steering)
		for _, share := range c.Steering {
			f := w.filter(share.Instance)
			require.False(w.t, f.dead || f.Draining || slices.Contains(c.Avoid, f.ID), "%s is still on %s", c.Prefix, f.ID)
			require.Equal(w.t, c.Rules, f.held[c.slice].Rules)
			traffic[f.ID] += c.traffic * share.Weight
			copies++
		}
	}
	for _, f := range w.filters {
		require.LessOrEqual(w.t, traffic[f.ID], f.Bandwidth, f.ID)
		if !f.dead {
			copies -= len(f.held)
			require.Equal(w.t, f.Draining, slices.Contains(w.orders.Drained, f.ID))
		}
	}
	require.Zero(w.t, copies, "copies were left behind")
}
