package rounds_test

import (
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/rounds"
)

const settle = 10 * time.Second

// started has one contract that runs, on the instance that it returns.
func started(t *testing.T, filters int) (*world, *contract, *filter) {
	w := newWorld(t, 1, filters)
	c := w.sign(0, 100, 1)
	w.run(settle)
	require.Len(t, c.Steering, 1)
	return w, c, w.filter(c.on()[0])
}

func TestADrainInstallsThenSteersThenRemoves(t *testing.T) {
	w, c, old := started(t, 2)
	old.Draining = true
	w.step()
	assert.Len(t, w.holders(c), 2)
	assert.Equal(t, []string{old.ID}, c.on())
	w.step()
	assert.NotContains(t, c.on(), old.ID)
	w.run(rounds.Linger)
	assert.Len(t, w.holders(c), 2)
	assert.Empty(t, w.orders.Drained)
	w.run(2 * time.Second)
	assert.Equal(t, c.on(), w.holders(c))
	assert.Equal(t, []string{old.ID}, w.orders.Drained)
}

func TestADeadInstanceLosesItsTrafficInTheRoundThatFindsItDead(t *testing.T) {
	w, c, old := started(t, 2)
	old.dead = true
	w.run(rounds.Silence)
	assert.Equal(t, []string{old.ID}, c.on())
	w.step()
	assert.Empty(t, c.on())
	assert.Len(t, w.holders(c), 1)
	w.step()
	assert.Equal(t, w.holders(c), c.on())
}

func TestAPauseOfPlacementsOwnKillsNoInstance(t *testing.T) {
	w, c, f := started(t, 2)
	w.now = w.now.Add(time.Minute)
	_, ordered := w.rounds.Round(w.now)
	assert.False(t, ordered)
	w.run(settle)
	assert.Equal(t, []string{f.ID}, c.on())
	assert.Equal(t, 1, w.steerings)
}

func TestAnInstallThatTimesOutIsTriedElsewhere(t *testing.T) {
	w, c, old := started(t, 3)
	for _, f := range w.filters {
		f.refuses = true
	}
	c.Avoid = c.on()
	w.step()
	for _, f := range w.filters {
		f.refuses = f.granted(c.slice) >= 0
	}
	w.run(rounds.Patience)
	assert.Equal(t, []string{old.ID}, c.on())
	w.run(2 * time.Second)
	assert.False(t, w.filter(c.on()[0]).refuses)
}

func TestUnconfirmedSteeringKeepsBothCopies(t *testing.T) {
	w, c, old := started(t, 2)
	old.Draining = true
	w.step()
	w.agents[0].deaf = true
	w.run(5 * time.Minute)
	assert.Len(t, w.holders(c), 2)
	assert.ErrorIs(t, w.orders.Assignments[c.slice.Member][0].Problem, rounds.ErrUnconfirmed)
	w.agents[0].deaf = false
	w.run(time.Minute)
	w.requireAtRest()
}

func TestACopyThatIsBeingRemovedIsNotSteeredTo(t *testing.T) {
	w, c, old := started(t, 2)
	c.Avoid = c.on()
	w.run(rounds.Linger)
	// The order to remove it is held up, so the instance still reports the copy when the slice is sent back.
	old.down = link{{w.now.Add(settle), func() {}}}
	w.run(settle / 2)
	require.Empty(t, w.orders.Grants[old.ID])
	c.Avoid = c.on()
	w.run(2 * time.Second)
	assert.NotContains(t, c.on(), old.ID)
	w.run(settle)
	assert.Equal(t, []string{old.ID}, c.on())
}

func TestOthersMakeWayForAFloodWhoseAgentIsCutOff(t *testing.T) {
	w := newWorld(t, 1, 1)
	victim, other := w.sign(0, 10, 1), w.sign(1, 10, 2)
	w.run(settle)
	w.addFilter()
	w.agents[0].cut, victim.traffic = true, 9.5*gigabit
	w.run(rounds.Patience + settle)
	assert.Equal(t, []string{"filter-0"}, victim.on())
	assert.Equal(t, []string{"filter-1"}, other.on())
}

func TestTheSlicesOfASilentAgentAreReportedAsPinned(t *testing.T) {
	w, _, f := started(t, 2)
	assert.Empty(t, w.orders.Pinned)
	w.agents[0].cut = true
	w.run(rounds.Silence + time.Second)
	assert.Equal(t, map[string]int{f.ID: 1}, w.orders.Pinned)
	w.agents[0].cut = false
	w.run(settle)
	assert.Empty(t, w.orders.Pinned)
}

func TestAFloodActsAtOnceAndALullDoesNot(t *testing.T) {
	w, c, _ := started(t, 4)
	c.traffic = 30 * gigabit
	w.run(2 * time.Second)
	assert.Len(t, c.Steering, 4)
	steerings := w.steerings
	for range 10 {
		c.traffic = gigabit
		w.run(5 * time.Second)
		c.traffic = 30 * gigabit
		w.run(5 * time.Second)
	}
	assert.Equal(t, steerings, w.steerings, "a pulsing flood changed the steering")
	c.traffic = gigabit
	w.run(5 * time.Minute)
	assert.Len(t, w.holders(c), 1)
}

func TestARestartChangesNoSteering(t *testing.T) {
	w := newWorld(t, 1, 5)
	for member := range 20 {
		w.sign(member%5, 100, 0.5)
	}
	w.sign(0, 100, 15)
	w.run(2 * time.Minute)
	steerings := w.steerings
	w.restart()
	w.run(2 * time.Minute)
	assert.Equal(t, steerings, w.steerings)
	w.requireAtRest()
}

func TestAFilterOutlivesARestartWithoutItsAgentUntilItExpires(t *testing.T) {
	w, c, f := started(t, 2)
	c.Expires = w.now.Add(10 * time.Minute)
	w.step()
	w.agents[0].cut = true
	w.restart()
	w.run(9 * time.Minute)
	assert.Equal(t, []string{f.ID}, w.holders(c))
	w.run(time.Minute + rounds.Linger + settle)
	assert.Empty(t, w.holders(c))
}

func TestQuotasRefuseTheNewestAndEvictNothing(t *testing.T) {
	w, first, f := started(t, 2)
	w.quota = rounds.Quota{Slices: 2, Rules: 300, Reserve: gigabit}
	second, third, others := w.sign(0, 100, 1), w.sign(0, 1, 1), w.sign(1, 300, 1)
	w.run(settle)
	assert.ErrorContains(t, third.assignment.Problem, "3 slices, and may have 2")
	assert.Empty(t, w.holders(third))
	assert.NotEmpty(t, others.Steering)

	first.Rules, second.Reserve = 201, 2*gigabit
	w.run(settle)
	assert.ErrorContains(t, first.assignment.Problem, "301 rules, and may have 300")
	assert.ErrorContains(t, second.assignment.Problem, "reserve 2 Gb/s, and may reserve 1")
	assert.Equal(t, 100, f.held[first.slice].Rules)

	w.quota = rounds.Quota{}
	w.restart()
	w.run(time.Minute)
	assert.NotEmpty(t, first.Steering)
	assert.ErrorIs(t, third.assignment.Problem, rounds.ErrQuota)
}

func TestAnEndedContractCountsUntilItsCopiesAreGone(t *testing.T) {
	w, _, _ := started(t, 2)
	w.quota.Slices, w.agents[0].contracts = 1, nil
	next := w.sign(0, 100, 1)
	w.run(settle)
	assert.ErrorIs(t, next.assignment.Problem, rounds.ErrQuota)
	w.run(rounds.Linger)
	assert.NotEmpty(t, next.Steering)
}

func TestInstancesAreAskedForAtOnceAndOfferedLate(t *testing.T) {
	w, c, _ := started(t, 3)
	w.run(rounds.SpareAfter - settle)
	assert.Zero(t, w.orders.Demand)
	w.run(settle)
	assert.Len(t, w.orders.Demand.Spare, 2)
	c.traffic = 38 * gigabit
	w.step()
	assert.Equal(t, plan.Demand{More: 2}, w.orders.Demand)
	assert.Len(t, w.orders.Overloaded, 1)
}

func TestBadReportsAreNamedAndChangeNothing(t *testing.T) {
	w, c, f := started(t, 2)
	good := c.Contract
	for message, contracts := range map[string][]rounds.Contract{
		"two contracts": {good, good},
		"not a prefix":  {{}},
		"bits set":      {{Prefix: netip.MustParsePrefix("192.0.2.1/24")}},
		"is NaN":        {{Prefix: good.Prefix, Steering: []plan.Share{{Instance: f.ID, Weight: math.NaN()}}}},
		"avoids 4097":   {{Prefix: good.Prefix, Avoid: make([]string, plan.MaxInstances+1)}},
		"limit is 4096": make([]rounds.Contract, rounds.MaxContracts+1),
	} {
		assert.ErrorContains(t, w.rounds.Agent(w.now, rounds.AgentReport{Member: c.slice.Member, Contracts: contracts}), message)
	}
	_, refusal := w.rounds.Instance(w.now, rounds.InstanceReport{ID: f.ID, Rules: 1})
	assert.ErrorContains(t, refusal, "carries 0 bytes")
	report := f.InstanceReport
	report.Holdings = []rounds.Holding{{Slice: c.slice, Rate: math.NaN()}}
	warning, refusal := w.rounds.Instance(w.now, report)
	assert.NoError(t, refusal)
	assert.ErrorContains(t, warning, "rate is NaN")
	orders, _ := w.rounds.Round(w.now)
	assert.Equal(t, w.orders.Assignments, orders.Assignments)

	c.Reserve = math.NaN()
	w.restart()
	w.run(time.Minute)
	assert.ErrorIs(t, c.assignment.Problem, plan.ErrInvalid)
	assert.Equal(t, []string{f.ID}, c.on())
}

func TestContractsCannotPileUpBetweenRounds(t *testing.T) {
	w := newWorld(t, 1, 1)
	w.run(settle)
	replaceAll := func(member uint32, batch byte) error {
		report := rounds.AgentReport{Member: member}
		for index := range rounds.MaxContracts {
			address := netip.AddrFrom4([4]byte{10, batch, byte(index >> 8), byte(index)})
			report.Contracts = append(report.Contracts, rounds.Contract{Prefix: netip.PrefixFrom(address, 32), Expires: w.now.Add(time.Hour)})
		}
		return w.rounds.Agent(w.now, report)
	}
	for batch := range byte(3) {
		require.NoError(t, replaceAll(0, batch))
	}
	assert.ErrorContains(t, replaceAll(0, 3), "the limit is 12288")
	assert.NoError(t, replaceAll(0, 2), "it adds none")
	assert.NoError(t, replaceAll(1, 3))
	w.rounds.Round(w.now)
	assert.NoError(t, replaceAll(0, 3))
}

func TestAnInstanceHoldsAPrefixOnce(t *testing.T) {
	w, report := newWorld(t, 1, 0), rounds.InstanceReport{ID: "a", Rules: 1, Bandwidth: 1}
	for member, prefix := range []string{"10.0.0.0/8", "10.0.0.1/8"} {
		report.Holdings = append(report.Holdings, rounds.Holding{Slice: rounds.Slice{Member: uint32(member), Prefix: netip.MustParsePrefix(prefix)}})
	}
	_, err := w.rounds.Instance(w.now, report)
	assert.ErrorContains(t, err, "two slices for 10.0.0.0/8")
}
