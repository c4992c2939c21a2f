package rounds

import (
	"math"
	"time"

	"ixward/services/placement/internal/plan"
)

const (
	// A measurement this many times the planned rate is a flood, and counts at once.
	surge = 1.2
	// The time constant with which other changes count.
	smoothing = 30 * time.Second
	// The planned rate follows the average only when they differ by this fraction, so that noise moves nothing.
	deadband = 0.1
)

// load is a slice's traffic in bytes a second.
type load struct{ average, planned float64 }

func (l *load) observe(rate float64, elapsed time.Duration) {
	if rate > surge*l.planned {
		l.average = rate
	}
	l.average += (rate - l.average) * -math.Expm1(-max(0, elapsed.Seconds())/smoothing.Seconds())
	if math.Abs(l.average-l.planned) > deadband*l.planned {
		l.planned = l.average
	}
}

func (r *Rounds) measure(elapsed time.Duration) {
	for _, c := range r.byAge {
		var rate float64
		for id := range c.copies {
			rate += r.arriving(c, id)
		}
		// It is about to get the traffic of the slices that it replaces.
		for _, narrow := range c.narrower {
			for id := range narrow.copies {
				if len(c.steer) == 0 || c.copies[id] != nil {
					rate += r.arriving(narrow, id)
				}
			}
		}
		c.load.observe(min(rate, plan.MaxRate), elapsed)
	}
}

// arriving is a whole number, since those add up the same in any order.
func (r *Rounds) arriving(c *contract, id string) float64 {
	return math.Round(r.instances[id].holdings[c.slice].Rate)
}
