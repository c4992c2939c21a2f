package store

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
	"ixward/services/registry/internal/store/db"
)

// Difference counts prefix ranges and origins.
type Difference struct {
	Added, Removed uint32
}

// count takes lists that have each item once.
func (d *Difference) count(before, after irr.Data) {
	added := missing(after.Ranges, before.Ranges) + missing(after.Origins, before.Origins)
	d.Added += added
	d.Removed += added + uint32(len(before.Ranges)+len(before.Origins)) - uint32(len(after.Ranges)+len(after.Origins))
}

func missing[T comparable](items, from []T) (count uint32) {
	present := make(map[T]bool, len(from))
	for _, item := range from {
		present[item] = true
	}
	for _, item := range items {
		if !present[item] {
			count++
		}
	}
	return count
}

func encodePrefixes(asn uint32, data irr.Data) []byte {
	return directory.Marshal(directory.EncodeAuthorisation(asn, data))
}

func decodePrefixes(stored []byte) (irr.Data, error) {
	var message directorypb.Authorisation
	if err := proto.Unmarshal(stored, &message); err != nil {
		return irr.Data{}, err
	}
	return directory.DecodeAuthorisation(&message)
}

// ReplaceIRR stores a member's IRR data, which must be normalised.
func (tx *Tx) ReplaceIRR(ctx context.Context, asn uint32, data irr.Data) (difference Difference, err error) {
	rows, err := tx.ListIRR(ctx, []int64{int64(asn)})
	if err != nil {
		return difference, err
	}
	if len(rows) == 0 {
		return difference, status.Errorf(codes.NotFound, "AS%d is not a member", asn)
	}
	before, err := decodePrefixes(rows[0].Irr)
	stored := encodePrefixes(asn, data)
	if err != nil || bytes.Equal(stored, rows[0].Irr) {
		return difference, err
	}
	difference.count(before, data)
	tx.Audit("prefixes.irr", asn, "%d ranges and origins added, %d removed", difference.Added, difference.Removed)
	if err := tx.SetIRR(ctx, db.SetIRRParams{ASN: asn, Irr: stored}); err != nil {
		return difference, err
	}
	return difference, tx.authorise(ctx, []int64{int64(asn)})
}

// ReplaceROAs stores those of every AS, since any may become a member or a member's origin.
func (tx *Tx) ReplaceROAs(ctx context.Context, roas map[uint32][]irr.Range) (difference Difference, err error) {
	rows, err := tx.ListROAs(ctx)
	if err != nil {
		return difference, err
	}
	stored := make(map[uint32][]byte, len(rows))
	for _, row := range rows {
		stored[row.ASN] = row.Ranges
	}
	var put db.PutROAsParams
	var removed []int64
	everyone := slices.AppendSeq(slices.Collect(maps.Keys(stored)), maps.Keys(roas))
	for _, asn := range slices.Compact(slices.Sorted(slices.Values(everyone))) {
		after := irr.Data{Ranges: roas[asn]}
		content := encodePrefixes(asn, after)
		if bytes.Equal(content, stored[asn]) {
			continue
		}
		before, err := decodePrefixes(stored[asn])
		if err != nil {
			return difference, err
		}
		difference.count(before, after)
		if len(after.Ranges) == 0 {
			removed = append(removed, int64(asn))
		} else {
			put.ASNs, put.Ranges = append(put.ASNs, int64(asn)), append(put.Ranges, content)
		}
	}
	if difference == (Difference{}) {
		return difference, nil
	}
	tx.Audit("prefixes.roas", 0, "%d ranges added, %d removed", difference.Added, difference.Removed)
	if err := tx.DeleteROAs(ctx, removed); err != nil {
		return difference, err
	}
	if err := tx.PutROAs(ctx, put); err != nil {
		return difference, err
	}
	members, err := tx.ListMembers(ctx)
	if err != nil {
		return difference, err
	}
	asns := make([]int64, len(members))
	for index, member := range members {
		asns[index] = int64(member.ASN)
	}
	return difference, tx.authorise(ctx, asns)
}

// authorise recomputes what members may announce: their IRR ranges, and the ROAs of themselves and their origins.
func (tx *Tx) authorise(ctx context.Context, asns []int64) error {
	hasROAs, err := tx.HasROAs(ctx)
	if err != nil {
		return err
	}
	members, err := tx.ListIRR(ctx, asns)
	if err != nil {
		return err
	}
	members = slices.DeleteFunc(members, func(member db.ListIRRRow) bool { return member.Irr == nil && !hasROAs })
	all, origins := make([]irr.Data, len(members)), []uint32{}
	for index, member := range members {
		if all[index], err = decodePrefixes(member.Irr); err != nil {
			return err
		}
		all[index].Origins = slices.Compact(slices.Sorted(slices.Values(append(all[index].Origins, member.ASN))))
		origins = append(origins, all[index].Origins...)
	}
	roas, err := tx.roasOf(ctx, origins)
	if err != nil {
		return err
	}
	var changed []db.SetAuthorisedParams
	for index, member := range members {
		data := all[index]
		for _, origin := range data.Origins {
			data.Ranges = append(data.Ranges, roas[origin]...)
		}
		data.Ranges = irr.Normalise(data.Ranges)
		if content := encodePrefixes(member.ASN, data); !bytes.Equal(content, member.Authorised) {
			changed = append(changed, db.SetAuthorisedParams{ASN: member.ASN, Authorised: content})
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

func (tx *Tx) roasOf(ctx context.Context, asns []uint32) (map[uint32][]irr.Range, error) {
	rows, err := tx.ListROAsOf(ctx, Numbers[int64](slices.Compact(slices.Sorted(slices.Values(asns)))))
	if err != nil {
		return nil, err
	}
	roas := make(map[uint32][]irr.Range, len(rows))
	for _, row := range rows {
		data, err := decodePrefixes(row.Ranges)
		if err != nil {
			return nil, err
		}
		roas[row.ASN] = data.Ranges
	}
	return roas, nil
}
