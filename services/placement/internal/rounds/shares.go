package rounds

import (
	"slices"

	"ixward/services/placement/internal/plan"
)

func names(shares []plan.Share, id string) bool {
	return slices.ContainsFunc(shares, func(s plan.Share) bool { return s.Instance == id })
}

// only keeps the shares on some instances, and scales their weights to add up to 1 again.
func only(shares []plan.Share, keep func(id string) bool) []plan.Share {
	gone := func(s plan.Share) bool { return !keep(s.Instance) }
	if !slices.ContainsFunc(shares, gone) {
		return shares
	}
	return scaled(slices.DeleteFunc(slices.Clone(shares), gone))
}

// scaled makes the weights add up to 1, in place.
func scaled(shares []plan.Share) []plan.Share {
	total := weight(shares, func(string) bool { return true })
	for index := range shares {
		shares[index].Weight /= total
	}
	return shares
}

func weight(shares []plan.Share, on func(id string) bool) (total float64) {
	for _, share := range shares {
		if on(share.Instance) {
			total += share.Weight
		}
	}
	return total
}
