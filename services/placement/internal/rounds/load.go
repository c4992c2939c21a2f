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
			if i := r.instances[id]; i != nil {
				// Whole numbers add up the same in any order.
				rate += math.Round(i.holdings[c.slice].Rate)
			}
		}
		c.load.observe(min(rate, plan.MaxRate), elapsed)
	}
}
