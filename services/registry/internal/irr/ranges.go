// Package irr reads what IRR and RPKI data authorise, and computes with the sets of prefixes that result.
package irr

import (
	"fmt"
	"net/netip"
	"slices"
)

// Range is the prefixes inside Prefix that are MinLength to MaxLength long.
type Range struct {
	Prefix               netip.Prefix
	MinLength, MaxLength uint8
}

func newRange(prefix netip.Prefix, shortest, longest int) (Range, error) {
	switch {
	case prefix != prefix.Masked():
		return Range{}, fmt.Errorf("%s has host bits set", prefix)
	case shortest < prefix.Bits() || longest < shortest || longest > prefix.Addr().BitLen():
		return Range{}, fmt.Errorf("%s cannot hold lengths %d to %d", prefix, shortest, longest)
	}
	return Range{prefix, uint8(shortest), uint8(longest)}, nil
}

// Normalise gives the same prefixes in order, with none in two ranges.
func Normalise(ranges []Range) []Range {
	sorted := slices.Clone(ranges)
	slices.SortFunc(sorted, func(a, b Range) int { return a.Prefix.Compare(b.Prefix) })
	normal := make([]Range, 0, len(sorted))
	for len(sorted) > 0 {
		nested := 1
		for nested < len(sorted) && sorted[0].Prefix.Contains(sorted[nested].Prefix.Addr()) {
			nested++
		}
		// Most ranges overlap no other.
		if nested == 1 {
			normal = append(normal, sorted[0])
		} else {
			normal = append(normal, Intersect(sorted[:nested], sorted[:nested])...)
		}
		sorted = sorted[nested:]
	}
	return normal
}

// Intersect gives the prefixes that are in both, normalised.
func Intersect(a, b []Range) []Range {
	var both []Range
	walk(a, b, func(here, above level) {
		for length := here.prefix.Bits(); length <= here.prefix.Addr().BitLen(); length++ {
			if !here.inBoth(length) || above.inBoth(length) {
				continue
			}
			bits := uint8(length)
			if last := len(both) - 1; last >= 0 && both[last].Prefix == here.prefix && both[last].MaxLength+1 == bits {
				both[last].MaxLength = bits
			} else {
				both = append(both, Range{here.prefix, bits, bits})
			}
		}
	})
	return both
}

// Uncovered gives the inner ranges with a length that no outer range at or above their prefix allows. There are none
// among those that Intersect takes from outer.
func Uncovered(outer, inner []Range) (uncovered []Range) {
	walk(outer, inner, func(here, _ level) {
		for _, each := range here.entries {
			if each.side == second && slices.Contains(here.sides[each.MinLength:each.MaxLength+1], second) {
				uncovered = append(uncovered, each.Range)
			}
		}
	})
	return uncovered
}

const (
	first = 1 << iota
	second
)

type entry struct {
	Range
	side uint8
}

// level says, for each length, which of two sets allow all prefixes of that length inside a prefix.
type level struct {
	prefix netip.Prefix
	sides  [129]uint8
	// The ranges with this very prefix.
	entries []entry
}

func (l *level) inBoth(length int) bool {
	return l.sides[length] == first|second
}

// walk visits each prefix of either set once, outer ones first, with the nearest prefix that holds it.
func walk(a, b []Range, visit func(here, above level)) {
	entries := make([]entry, 0, len(a)+len(b))
	for side, ranges := range map[uint8][]Range{first: a, second: b} {
		for _, each := range ranges {
			entries = append(entries, entry{each, side})
		}
	}
	slices.SortFunc(entries, func(x, y entry) int { return x.Prefix.Compare(y.Prefix) })

	stack := []level{{}}
	for len(entries) > 0 {
		prefix := entries[0].Prefix
		for len(stack) > 1 && !stack[len(stack)-1].prefix.Contains(prefix.Addr()) {
			stack = stack[:len(stack)-1]
		}
		above := stack[len(stack)-1]
		here := level{prefix, above.sides, entries[:0]}
		for ; len(entries) > 0 && entries[0].Prefix == prefix; entries = entries[1:] {
			here.entries = here.entries[:len(here.entries)+1]
			for length := int(entries[0].MinLength); length <= min(int(entries[0].MaxLength), 128); length++ {
				here.sides[length] |= entries[0].side
			}
		}
		visit(here, above)
		stack = append(stack, here)
	}
}
