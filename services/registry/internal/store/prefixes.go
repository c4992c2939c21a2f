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
	unfit, err := tx.authorise(ctx, []int64{int64(asn)})
	if size := unfit[asn]; err == nil && size != 0 {
		err = status.Errorf(codes.ResourceExhausted,
			"there is no room for the prefixes of AS%d: with the ROAs of its origins they take %.1f MiB, and all members' may take %d MiB: narrow its AS-SET, or aggregate with bgpq4 -A",
			asn, float64(size)/(1<<20), tx.store.prefixRoom>>20)
	}
	return difference, err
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
	// Never refused for lack of room, or one member's AS-SET would keep the new ROAs from all.
	_, err = tx.authorise(ctx, asns)
	return difference, err
}
