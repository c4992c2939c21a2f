package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store/db"
)

// Fleet is the filter fleet as the exchange states it, or else as the directory has it.
func (v *View) Fleet() directory.Fleet { return cosign.WantedFleet(v.Publication.Directory, v.Claims) }

// Splitbox is one operator's SplitBox hosts as it states them, or else as the directory has them.
func (v *View) Splitbox(side directory.Side) directory.Hosts {
	return cosign.WantedSplitbox(v.Publication.Directory, side, v.Claims[side])
}

// loadMessage leaves found false if there is no such document.
func loadMessage(ctx context.Context, q *db.Queries, name string, message proto.Message) (found bool, err error) {
	row, err := q.GetDocument(ctx, db.GetDocumentParams{Name: name})
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, proto.Unmarshal(row.Content, message)
}

// putMessage stores an empty message as no bytes, which is not NULL.
func (tx *Tx) putMessage(ctx context.Context, name string, message proto.Message) error {
	return tx.putDocument(ctx, name, encoded(append([]byte{}, directory.Marshal(message)...)))
}

// loadFleet is nil if none was ever set.
func loadFleet(ctx context.Context, q *db.Queries) (*directory.Fleet, error) {
	var message directorypb.FilterFleet
	if found, err := loadMessage(ctx, q, filterFleet, &message); err != nil || !found {
		return nil, err
	}
	return cosign.DecodeFleetClaim(&message)
}

// loadSplitbox is nil if no hosts were ever set.
func loadSplitbox(ctx context.Context, q *db.Queries, side directory.Side) (*directory.Hosts, error) {
	var message pb.SplitboxClaim
	if found, err := loadMessage(ctx, q, splitboxHosts, &message); err != nil || !found {
		return nil, err
	}
	return cosign.DecodeSplitboxClaim(side, &message)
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
		tx.auditHosts("fleet", before.Hosts, after.Hosts)
	}
	return tx.putMessage(ctx, filterFleet, after.Proto())
}

// PutSplitbox stores and audits what differs between this operator's SplitBox hosts in a view and the given ones.
func (tx *Tx) PutSplitbox(ctx context.Context, view *View, after directory.Hosts) error {
	side := tx.store.Operator.Side
	before := view.Splitbox(side)
	if before.Equal(after) && (len(after) == 0 || view.Claims[side].Splitbox != nil) {
		return nil
	}
	tx.Audit("splitbox.set", 0, "%d -> %d hosts", len(before), len(after))
	tx.auditHosts("splitbox", before, after)
	return tx.putMessage(ctx, splitboxHosts, &pb.SplitboxClaim{Hosts: after.SplitboxProto()})
}

func (tx *Tx) auditHosts(subject string, before, after directory.Hosts) {
	audit := func(verb string, hosts directory.Hosts) {
		for _, host := range hosts {
			tx.Audit(subject+".host."+verb, 0, "%s: %v: key %s", host.Endpoint, host.Addresses, host.Key)
		}
	}
	audit("remove", before.Without(after))
	audit("add", after.Without(before))
}
