package plan

import (
	"errors"
	"fmt"
	"math"
)

// Limits, far above any fleet. They keep sums exact enough that one absurd value cannot drown the others.
const (
	MaxInstances = 4096
	// MaxCopies is the most instances that a roster can name.
	MaxCopies = 32
	MaxRules  = 100_000_000
	// MaxRate is 100 Tb/s in bytes a second.
	MaxRate = 100e12 / 8
)

// An Outcome's Problem wraps one of these.
var (
	ErrInvalid  = errors.New("the slice is invalid")
	ErrTooLarge = errors.New("the slice is larger than any instance")
	ErrFull     = errors.New("the fleet is full")
	ErrStuck    = errors.New("the slice stays on an instance that it should leave")
)

// Instance is a live filter. One that a Share names and the fleet lacks is dead.
type Instance struct {
	ID string
	// Its memory, as the number of rules that fit: (M - v) / u in the VIF paper.
	Rules int
	// Rules of copies that are in no slice's Previous, such as those that await removal.
	Reserved int
	// In bytes a second.
	Bandwidth float64
	// It takes nothing new, and gives up what fits elsewhere.
	Draining bool
}

// Validate says why a plan would leave the instance out.
func (i Instance) Validate() error {
	switch {
	case i.ID == "":
		return errors.New("an instance has no ID")
	case i.Rules < 1 || i.Rules > MaxRules || i.Reserved < 0:
		return fmt.Errorf("instance %.64q has room for %d rules with %d reserved: expected 1 to %d", i.ID, i.Rules, i.Reserved, MaxRules)
	case !(i.Bandwidth >= 1 && i.Bandwidth <= MaxRate):
		return fmt.Errorf("instance %.64q carries %g bytes a second: expected 1 to %g", i.ID, i.Bandwidth, MaxRate)
	}
	return nil
}

// Slice is a protected prefix with every rule that touches it.
type Slice struct {
	Rules int
	// In bytes a second.
	Rate float64
	// Instances that must not have it.
	Avoid []string
	// Nobody could carry out a move, so it stays wherever it runs.
	Pinned bool
	// Where it runs. The zero value is for a new slice.
	Previous Placement
}

// Placement is where a slice runs, and the size that it was given room for.
type Placement struct {
	Rules int
	Rate  float64
	// Empty if it runs nowhere.
	Shares []Share
}

// Share is one copy of a slice. It holds all of the rules, and takes Weight of the traffic. A plan's weights add up to 1.
type Share struct {
	Instance string
	Weight   float64
}

// Outcome is a plan's answer for one slice.
type Outcome struct {
	Placement
	// With no shares, why the slice is refused. With shares, why it runs on as it was and not as asked.
	Problem error
}

// Plan is where every slice goes, and what the fleet lacks or can spare.
type Plan struct {
	// In the order of the slices given.
	Outcomes []Outcome
	// Why each instance that was left out was.
	Ignored []error
	// Instances whose running slices outgrew their bandwidth, with no room elsewhere.
	Overloaded []string
	Demand     Demand
}

// Demand asks for instances or offers some, never both.
type Demand struct {
	// How many to add, each like the largest.
	More int
	// Those that can all be drained, emptiest first.
	Spare []string
}

// ValidateSize checks a slice's rule count and rate.
func ValidateSize(rules int, rate float64) error {
	switch {
	case rules < 0 || rules > MaxRules:
		return fmt.Errorf("%w: it has %d rules, expected 0 to %d", ErrInvalid, rules, MaxRules)
	case !(rate >= 0 && rate <= MaxRate):
		return fmt.Errorf("%w: its rate is %g bytes a second, expected 0 to %g", ErrInvalid, rate, MaxRate)
	}
	return nil
}

// ValidateShares checks that weights are fractions, and that no instance has two.
func ValidateShares(shares []Share) error {
	if len(shares) > MaxInstances {
		return fmt.Errorf("%w: it is on %d instances, expected at most %d", ErrInvalid, len(shares), MaxInstances)
	}
	seen := map[string]bool{}
	for _, share := range shares {
		if math.IsNaN(share.Weight) || share.Weight <= 0 || share.Weight > 1 {
			return fmt.Errorf("%w: its weight on %.64q is %g, expected above 0 and at most 1", ErrInvalid, share.Instance, share.Weight)
		}
		if seen[share.Instance] {
			return fmt.Errorf("%w: it is on %.64q twice", ErrInvalid, share.Instance)
		}
		seen[share.Instance] = true
	}
	return nil
}
