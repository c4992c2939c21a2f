package store

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
	"ixward/services/registry/internal/store/db"
)

// maxUnmergedBytes bounds all members' prefixes before they are merged, since each member gets a copy of every ROA in
// its AS-SET. It is twice what a directory holds, because the IRRs and the ROAs often have the same prefix.
const maxUnmergedBytes = 2 * directory.MaxPrefixBytes

// sources is what one member's prefixes are made from.
type sources struct {
	stored db.ListIRRRow
	// With the member itself among the origins.
	irr irr.Data
	// Shared between members.
	roas map[uint32]originROAs
	size int
}

type originROAs struct {
	ranges []irr.Range
	size   int
}

func (s sources) merge() []byte {
	ranges := s.irr.Ranges
	for _, origin := range s.irr.Origins {
		ranges = append(ranges, s.roas[origin].ranges...)
	}
	return encodePrefixes(s.stored.ASN, irr.Data{Ranges: irr.Normalise(ranges), Origins: s.irr.Origins})
}

// authorise recomputes what members may announce: their IRR ranges, and the ROAs of themselves and their origins. It
// gives the size of each member's that finds no room. Those are the largest, and are never merged.
func (tx *Tx) authorise(ctx context.Context, asns []int64) (unfit map[uint32]int, err error) {
	members, err := tx.sourcesOf(ctx, asns)
	if err != nil {
		return nil, err
	}
	before, err := tx.ListPrefixSizes(ctx)
	if err != nil {
		return nil, err
	}
	sizes, named := make(map[uint32]int, len(before)), make(map[uint32]bool, len(members))
	for _, row := range before {
		sizes[row.ASN] = int(row.PrefixBytes)
	}
	for _, member := range members {
		sizes[member.stored.ASN], named[member.stored.ASN] = member.size, true
	}
	unfit = map[uint32]int{}
	for _, asn := range cosign.Overflow(sizes, tx.store.prefixRoom) {
		unfit[asn] = sizes[asn]
	}
	// Others may have lost their room to these, or gained it.
	var moved []int64
	for _, row := range before {
		if !named[row.ASN] && row.Merged == (unfit[row.ASN] != 0) {
			moved = append(moved, int64(row.ASN))
		}
	}
	others, err := tx.sourcesOf(ctx, moved)
	if err != nil {
		return nil, err
	}
	return unfit, tx.putAuthorised(ctx, append(members, others...), unfit)
}

func (tx *Tx) putAuthorised(ctx context.Context, members []sources, unfit map[uint32]int) error {
	var changed []db.SetAuthorisedParams
	for _, member := range members {
		next := db.SetAuthorisedParams{ASN: member.stored.ASN, PrefixBytes: int64(member.size)}
		if unfit[next.ASN] == 0 {
			next.Authorised = member.merge()
		}
		if next.PrefixBytes != member.stored.PrefixBytes || !bytes.Equal(next.Authorised, member.stored.Authorised) {
			changed = append(changed, next)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	if err := finishBatch(tx.SetAuthorised(ctx, changed)); err != nil {
		return err
	}
	return tx.RevisePrefixes(ctx)
}

// sourcesOf leaves out the members on which there is no data.
func (tx *Tx) sourcesOf(ctx context.Context, asns []int64) ([]sources, error) {
	if len(asns) == 0 {
		return nil, nil
	}
	hasROAs, err := tx.HasROAs(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := tx.ListIRR(ctx, asns)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row db.ListIRRRow) bool { return row.Irr == nil && !hasROAs })
	members, roas := make([]sources, len(rows)), map[uint32]originROAs{}
	for index, row := range rows {
		data, err := decodePrefixes(row.Irr)
		if err != nil {
			return nil, err
		}
		data.Origins = slices.Compact(slices.Sorted(slices.Values(append(data.Origins, row.ASN))))
		for _, origin := range data.Origins {
			roas[origin] = originROAs{}
		}
		members[index] = sources{row, data, roas, directory.EncodedSize(data)}
	}
	if err := tx.fillROAs(ctx, roas); err != nil {
		return nil, err
	}
	for index, member := range members {
		for _, origin := range member.irr.Origins {
			members[index].size += roas[origin].size
		}
	}
	return members, nil
}

// fillROAs reads those of the origins that the map has.
func (tx *Tx) fillROAs(ctx context.Context, roas map[uint32]originROAs) error {
	rows, err := tx.ListROAsOf(ctx, Numbers[int64](slices.Sorted(maps.Keys(roas))))
	if err != nil {
		return err
	}
	for _, row := range rows {
		data, err := decodePrefixes(row.Ranges)
		if err != nil {
			return err
		}
		roas[row.ASN] = originROAs{data.Ranges, directory.RangesSize(data.Ranges)}
	}
	return nil
}
