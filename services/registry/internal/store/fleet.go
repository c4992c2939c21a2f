package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store/db"
)

// Fleet is the filter fleet as the exchange states it, or else as the directory has it.
func (v *View) Fleet() directory.Fleet { return cosign.WantedFleet(v.Publication.Directory, v.Claims) }

// loadFleet is nil if none was ever set.
func loadFleet(ctx context.Context, q *db.Queries) (*directory.Fleet, error) {
	row, err := q.GetDocument(ctx, db.GetDocumentParams{Name: filterFleet})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var message directorypb.FilterFleet
	if err := proto.Unmarshal(row.Content, &message); err != nil {
		return nil, err
	}
	return cosign.DecodeFleetClaim(&message)
}

// PutFleet stores and audits what differs between the fleet of a view and the given one.
func (tx *Tx) PutFleet(ctx context.Context, view *View, after directory.Fleet) error {
	before := view.Fleet()
	if before.Equal(after) && (after.IsZero() || view.Claims[directory.Exchange].Fleet != nil) {
		return nil
	}
	if after.IsZero() {
		tx.Audit("fleet.remove", 0, "placement %s, and %d hosts", before.Placement.Endpoint, len(before.Hosts))
	} else {
		tx.Audit("fleet.set", 0, "placement %s: key %s, and %d hosts", after.Placement.Endpoint, after.Placement.Key, len(after.Hosts))
		tx.auditHosts("fleet.host.remove", before, after)
		tx.auditHosts("fleet.host.add", after, before)
	}
	return tx.putDocument(ctx, filterFleet, encoded(append([]byte{}, directory.Marshal(after.Proto())...)))
}

func (tx *Tx) auditHosts(action string, in, notIn directory.Fleet) {
	for _, host := range in.Hosts {
		if !slices.ContainsFunc(notIn.Hosts, host.Equal) {
			tx.Audit(action, 0, "%s: %v: key %s", host.Endpoint, host.Addresses, host.Key)
		}
	}
}
