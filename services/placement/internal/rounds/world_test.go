package rounds_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/plantest"
	"ixward/services/placement/internal/rounds"
)

const gigabit = plantest.Gigabit

// world is instances and agents that obey orders over slow links, one second at a time.
type world struct {
	t       *testing.T
	random  *rand.Rand
	now     time.Time
	quota   rounds.Quota
	banned  map[rounds.Slice]bool
	rounds  *rounds.Rounds
	orders  rounds.Orders
	filters []*filter
	agents  []*agent
	// The most seconds that a message takes, and the fraction by which measurements err.
	delay int
	noise float64
	// How often an agent has changed its steering.
	steerings int
}

type filter struct {
	rounds.InstanceReport
	dead, refuses bool
	lastHeard     time.Time
	grants        []rounds.Grant
	held          map[rounds.Slice]rounds.Holding
	up, down      link
}

type agent struct {
	member    uint32
	obeyed    rounds.Serial
	contracts []*contract
	// A deaf agent reports but gets no orders, and a cut one does neither.
	deaf, cut bool
	up, down  link
}

type contract struct {
	rounds.Contract
	slice      rounds.Slice
	traffic    float64
	assignment rounds.Assignment
	// The agent installs nothing for it.
	keepsRules bool
}

// link delivers messages late, but in order.
type link []message

type message struct {
	due     time.Time
	deliver func()
}

func (w *world) send(l *link, deliver func()) {
	*l = append(*l, message{w.now.Add(time.Duration(w.random.IntN(w.delay+1)) * time.Second), deliver})
}

func (w *world) drain(l *link) {
	for ; len(*l) > 0 && !(*l)[0].due.After(w.now); *l = (*l)[1:] {
		(*l)[0].deliver()
	}
}

func newWorld(t *testing.T, seed, filters int) *world {
	w := &world{t: t, random: plantest.Random(seed), now: time.Unix(1e9, 0), quota: rounds.Quota{Slices: 100, Rules: 1e6, Reserve: 100 * gigabit}}
	w.banned = map[rounds.Slice]bool{}
	for range filters {
		w.addFilter()
	}
	w.restart()
	return w
}

// restart loses placement's memory, but not the messages that are on their way.
func (w *world) restart() {
	planner, err := plan.New(1)
	require.NoError(w.t, err)
	w.rounds = rounds.New(w.now, planner, w)
}

func (w *world) Quota(uint32) rounds.Quota { return w.quota }

var errBanned = errors.New("banned")

func (w *world) Ban(_ time.Time, slice rounds.Slice) error {
	if w.banned[slice] {
		return errBanned
	}
	return nil
}

func (w *world) addFilter() {
	report := rounds.InstanceReport{ID: fmt.Sprint("filter-", len(w.filters)), Rules: 1000, Bandwidth: 10 * gigabit}
	w.filters = append(w.filters, &filter{InstanceReport: report, held: map[rounds.Slice]rounds.Holding{}})
}

func (w *world) filter(id string) *filter {
	return w.filters[slices.IndexFunc(w.filters, func(f *filter) bool { return f.ID == id })]
}

func (w *world) sign(member, rules int, gigabits float64) *contract {
	for len(w.agents) <= member {
		w.agents = append(w.agents, &agent{member: 64500 + uint32(len(w.agents))})
	}
	a := w.agents[member]
	prefix := netip.MustParsePrefix(fmt.Sprintf("2001:db8:%x:%x::/64", w.random.Uint32N(1<<16), w.random.Uint32N(1<<16)))
	c := &contract{
		Contract: rounds.Contract{Prefix: prefix, Rules: rules, Expires: w.now.Add(24 * time.Hour)},
		slice:    rounds.Slice{Member: a.member, Prefix: prefix}, traffic: gigabits * gigabit,
	}
	a.contracts = append(a.contracts, c)
	return c
}

func (w *world) contracts() (all []*contract) {
	for _, a := range w.agents {
		all = append(all, a.contracts...)
	}
	return all
}

func (w *world) run(span time.Duration) {
	for range span / time.Second {
		w.step()
	}
}

func (w *world) step() {
	w.now = w.now.Add(time.Second)
	w.report()
	if orders, ok := w.rounds.Round(w.now); ok {
		w.orders = orders
		w.checkOrders()
		w.order(orders)
	}
	for _, f := range w.filters {
		w.drain(&f.down)
	}
	for _, a := range w.agents {
		w.drain(&a.down)
		a.contracts = slices.DeleteFunc(a.contracts, func(c *contract) bool { return !c.Expires.After(w.now) })
	}
	for _, c := range w.contracts() {
		for _, share := range c.Steering {
			_, held := w.filter(share.Instance).filtering(c.slice)
			require.True(w.t, held, "%s is steered to %s, which lacks it", c.Prefix, share.Instance)
		}
	}
}

func (w *world) report() {
	for _, f := range w.filters {
		report := f.InstanceReport
		rates := map[rounds.Slice]float64{}
		for _, c := range w.contracts() {
			if index := slices.IndexFunc(c.Steering, func(s plan.Share) bool { return s.Instance == f.ID }); index >= 0 {
				slice, _ := f.filtering(c.slice)
				rates[slice] += c.traffic * c.Steering[index].Weight * (1 + w.noise*(2*w.random.Float64()-1))
			}
		}
		for slice, holding := range f.held {
			holding.Rate = rates[slice]
			report.Holdings = append(report.Holdings, holding)
		}
		if !f.dead {
			w.send(&f.up, func() {
				f.lastHeard = w.now
				require.NoError(w.t, errors.Join(w.rounds.Instance(w.now, report)))
			})
		}
		w.drain(&f.up)
	}
	for _, a := range w.agents {
		report := rounds.AgentReport{Member: a.member, Obeyed: a.obeyed}
		for _, c := range a.contracts {
			report.Contracts = append(report.Contracts, c.Contract)
		}
		if !a.cut {
			w.send(&a.up, func() { require.NoError(w.t, w.rounds.Agent(w.now, report)) })
		}
		w.drain(&a.up)
	}
}

func (w *world) checkOrders() {
	for _, assignments := range w.orders.Assignments {
		for _, assignment := range assignments {
			for _, id := range slices.Concat(assignment.Install, plantest.On(assignment.Steer)) {
				require.LessOrEqual(w.t, w.now.Sub(w.filter(id).lastHeard), rounds.Silence, "%s is left on the dead %s", assignment.Prefix, id)
			}
		}
	}
	for id, grants := range w.orders.Grants {
		for index, grant := range grants {
			overlaps := func(other rounds.Grant) bool {
				return other.Slice.Member != grant.Slice.Member && other.Slice.Prefix.Overlaps(grant.Slice.Prefix)
			}
			require.False(w.t, slices.ContainsFunc(grants[:index], overlaps), "%s is granted slices that overlap", id)
		}
		rules := mostRules(grants)
		require.LessOrEqual(w.t, rules, w.filter(id).Rules, "%s is granted more than its memory", id)
	}
}

// mostRules is what an enclave can hold at once under some grants.
func mostRules(grants []rounds.Grant) (rules int) {
	for _, grant := range grants {
		if !slices.ContainsFunc(grants, func(other rounds.Grant) bool { return replaces(other.Slice, grant.Slice) }) {
			inner := slices.DeleteFunc(slices.Clone(grants), func(other rounds.Grant) bool { return !replaces(grant.Slice, other.Slice) })
			rules += max(grant.Rules, mostRules(inner))
		}
	}
	return rules
}

func replaces(wide, narrow rounds.Slice) bool {
	return wide.Member == narrow.Member && wide.Prefix.Bits() < narrow.Prefix.Bits() && wide.Prefix.Overlaps(narrow.Prefix)
}

// filtering is the slice that gets the traffic for a member's prefix.
func (f *filter) filtering(slice rounds.Slice) (rounds.Slice, bool) {
	for held := range f.held {
		if held == slice || replaces(held, slice) {
			return held, true
		}
	}
	return slice, false
}

// install does as an enclave does.
func (f *filter) install(holding rounds.Holding) {
	for held := range f.held {
		if held != holding.Slice && held.Prefix.Overlaps(holding.Slice.Prefix) && !replaces(holding.Slice, held) {
			return
		}
	}
	maps.DeleteFunc(f.held, func(held rounds.Slice, _ rounds.Holding) bool { return replaces(holding.Slice, held) })
	f.held[holding.Slice] = holding
}

func (w *world) order(orders rounds.Orders) {
	for _, f := range w.filters {
		if grants, ok := orders.Grants[f.ID]; ok && !f.dead {
			w.send(&f.down, func() {
				f.Obeyed, f.grants = orders.Serial, grants
				maps.DeleteFunc(f.held, func(slice rounds.Slice, _ rounds.Holding) bool { return f.granted(slice) < 0 })
			})
		}
	}
	for _, a := range w.agents {
		if !a.deaf && !a.cut {
			w.send(&a.down, func() { w.obey(a, orders) })
		}
	}
}

func (f *filter) granted(slice rounds.Slice) int {
	if index := slices.IndexFunc(f.grants, func(g rounds.Grant) bool { return g.Slice == slice }); index >= 0 {
		return f.grants[index].Rules
	}
	return -1
}

// obey checks nothing before it steers, so that only the orders keep traffic safe.
func (w *world) obey(a *agent, orders rounds.Orders) {
	a.obeyed = orders.Serial
	for _, assignment := range orders.Assignments[a.member] {
		index := slices.IndexFunc(a.contracts, func(c *contract) bool { return c.Prefix == assignment.Prefix })
		if index < 0 {
			continue
		}
		c := a.contracts[index]
		for _, id := range assignment.Install {
			if f := w.filter(id); !f.dead && !f.refuses && !c.keepsRules && f.granted(c.slice) >= assignment.Rules {
				f.install(rounds.Holding{Slice: c.slice, Rules: assignment.Rules, Expires: c.Expires})
			}
		}
		if !slices.Equal(c.Steering, assignment.Steer) {
			w.steerings++
		}
		c.assignment, c.Steering = assignment, assignment.Steer
	}
}

// holders lists the live instances that have a contract's rules.
func (w *world) holders(c *contract) (ids []string) {
	for _, f := range w.filters {
		if _, held := f.held[c.slice]; held && !f.dead {
			ids = append(ids, f.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func (c *contract) on() []string { return plantest.On(c.Steering) }
