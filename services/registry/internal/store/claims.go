package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
	"ixward/services/registry/internal/store/db"
)

func (v *View) loadPortClaims(ctx context.Context, q *db.Queries, side directory.Side) (cosign.PortClaims, error) {
	claims := cosign.PortClaims{Removed: map[directory.Key]bool{}, Limits: map[uint32]directory.Limits{}}
	servers, err := q.ListRouteServers(ctx)
	if err != nil {
		return claims, err
	}
	for _, row := range servers {
		claims.Servers[row.Pair] = directory.Server{Key: directory.Key(row.Key), Endpoint: row.Endpoint}
	}
	if claims.Fleet, err = loadFleet(ctx, q); err != nil {
		return claims, err
	}
	if claims.Splitbox, err = loadSplitbox(ctx, q, side); err != nil {
		return claims, err
	}
	for _, member := range v.Members {
		if limits := member.Limits(); limits != (directory.Limits{}) {
			claims.Limits[member.ASN] = limits
		}
	}
	for _, port := range v.Ports {
		if port.IsClassic() {
			claims.Classic = append(claims.Classic, port.Classic())
		}
		if !port.Key.IsZero() {
			claims.Ports = append(claims.Ports, cosign.Claim{Port: port.Port, Placed: port.Placed})
		}
	}
	rows, err := q.ListFormerKeys(ctx)
	v.Former = make(map[directory.Key]Former, len(rows))
	for _, row := range rows {
		v.Former[directory.Key(row.Key)] = Former{row.ASN, row.PortID.Int64}
		if !row.PortID.Valid {
			claims.Removed[directory.Key(row.Key)] = true
		}
	}
	return claims, err
}

// loadPrefixes claims as many of the stored authorisations as a directory holds.
func (v *View) loadPrefixes(ctx context.Context, q *db.Queries, reader *cosign.PrefixReader, side directory.Side) error {
	rows, err := q.ListAuthorised(ctx)
	if err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b db.ListAuthorisedRow) int { return cmp.Compare(a.ASN, b.ASN) })
	// Those that cannot fit even as they are stored are not decoded.
	var unread []uint32
	sizes := make(map[uint32]int, len(rows))
	for _, row := range rows {
		if sizes[row.ASN] = len(row.Authorised); row.Authorised == nil {
			unread = append(unread, row.ASN)
		}
	}
	unread = append(unread, cosign.Overflow(sizes, directory.MaxPrefixBytes)...)
	slices.Sort(unread)
	var records [][]byte
	for _, row := range rows {
		if _, skipped := slices.BinarySearch(unread, row.ASN); !skipped {
			records = append(records, row.Authorised)
		}
	}
	own := &v.Claims[side]
	if own.Prefixes, err = reader.Stored(side, records); err != nil {
		return fmt.Errorf("the stored prefixes are damaged: %w", err)
	}
	if own.Unfit = cosign.Fit(own.Prefixes); len(own.Unfit) > 0 {
		records = nil
		for _, row := range rows {
			if _, fits := own.Prefixes[row.ASN]; fits {
				records = append(records, row.Authorised)
			}
		}
		// Again, so that the reader does not keep the others in memory.
		own.Prefixes, err = reader.Stored(side, records)
	}
	own.Unfit = append(own.Unfit, unread...)
	v.OwnPrefixes = encoded(cosign.EncodePrefixClaims(records))
	return err
}

func (v *View) loadPeerClaims(ctx context.Context, q *db.Queries, old *View, reader *cosign.PrefixReader, peer directory.Side) error {
	decodePrefixes := func(encoded []byte) (map[uint32]irr.Data, error) { return reader.Claims(peer, encoded) }
	decodePorts := func(encoded []byte) (cosign.PortClaims, error) { return cosign.DecodePortClaims(peer, encoded) }
	ports, err := document[cosign.PortClaims]{old.PeerPorts, old.Claims[peer].PortClaims}.reload(ctx, q, peerPorts, decodePorts)
	if err != nil {
		return err
	}
	prefixes, err := document[map[uint32]irr.Data]{old.PeerPrefixes, old.Claims[peer].Prefixes}.reload(ctx, q, peerPrefixes, decodePrefixes)
	v.Claims[peer] = cosign.Claims{PortClaims: ports.value, Prefixes: prefixes.value}
	v.PeerPorts, v.PeerPrefixes = ports.digest, prefixes.digest
	return err
}
