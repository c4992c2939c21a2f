package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	directorypb "ixward/proto/go/directory/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store/db"
)

// The actors in the audit log that are not callers.
const (
	Registry = "registry"
	Peer     = "peer"
)

// Tx is one change. No other happens during it, in any replica.
type Tx struct {
	*db.Queries
	// As it was when the change began.
	State db.State

	store   *Store
	actor   string
	events  []db.AddAuditEventsParams
	touched bool
}

// Write commits a change together with its audit events. A change with none is rolled back, so none goes unrecorded.
func (s *Store) Write(ctx context.Context, actor string, change func(*Tx) error) error {
	if s.Health().Err != nil {
		return ErrUnavailable
	}
	return s.write(ctx, actor, change)
}

func (s *Store) write(ctx context.Context, actor string, change func(*Tx) error) error {
	release, err := acquire(ctx, s.writing)
	if err != nil {
		return err
	}
	defer release()
	transaction, err := s.pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer rollBack(ctx, transaction)
	tx := &Tx{Queries: db.New(transaction), store: s, actor: actor}
	if tx.State, err = tx.LockState(ctx); err != nil {
		return err
	}
	if err := change(tx); err != nil || len(tx.events) == 0 && !tx.touched {
		return err
	}
	if _, err := tx.AddAuditEvents(ctx, tx.events); err != nil {
		return err
	}
	if err := tx.Announce(ctx); err != nil {
		return err
	}
	return transaction.Commit(ctx)
}

func rollBack(ctx context.Context, transaction pgx.Tx) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_ = transaction.Rollback(ctx) // It fails after a commit, and otherwise closes the connection, which rolls back.
}

// Audit records what the change did.
func (tx *Tx) Audit(action string, asn uint32, format string, arguments ...any) {
	tx.events = append(tx.events, db.AddAuditEventsParams{Actor: tx.actor, Action: action, ASN: asn, Detail: fmt.Sprintf(format, arguments...)})
}

// View is the registry as it was when the change began.
func (tx *Tx) View(ctx context.Context) (*View, error) {
	return tx.store.refresh(ctx, false)
}

// Publication is cheaper than the whole view.
func (tx *Tx) Publication(ctx context.Context) (*directory.Publication, error) {
	return tx.store.loadPublication(ctx, tx.Queries)
}

// Publish stores a publication, unless it is the stored one, and audits what is new in it.
func (tx *Tx) Publish(ctx context.Context, next *directory.Publication) error {
	before, err := tx.Publication(ctx)
	if err != nil || next == before {
		return err
	}
	stored := encoded(directory.Marshal(next.Proto()))
	if err := tx.putDocument(ctx, publication, stored); err != nil {
		return err
	}
	// Only a cache: if this change is rolled back, the digest will not match.
	tx.store.published.Store(&document[*directory.Publication]{stored.Digest, next})

	for side, chain := range next.Chains {
		if !slices.Equal(chain, before.Chains[side]) {
			tx.Audit("root.rotate", 0, "the %s's root key is now %s", directory.Side(side), chain[len(chain)-1])
		}
	}
	for _, key := range next.RevokedSince(before) {
		member, _ := before.Member(key)
		tx.Audit("revocation.publish", member.ASN, "key %s", key)
	}
	if next.Directory.Version == before.Directory.Version {
		return nil
	}
	tx.Audit("directory.publish", 0, "version %d, with %d ports and %d classic ports, until %s",
		next.Directory.Version, len(next.Directory.Members), len(next.Directory.Classic), time.Unix(next.Directory.Expires, 0).UTC().Format(time.RFC3339))
	keys := make([][]byte, len(next.Directory.Members))
	for index, member := range next.Directory.Members {
		keys[index] = member.Key.Bytes()
	}
	return tx.MarkPlaced(ctx, keys)
}

// Adopt takes what is genuine and new from an offer.
func (tx *Tx) Adopt(ctx context.Context, offer *directorypb.SignedDirectory) error {
	before, err := tx.Publication(ctx)
	if err != nil {
		return err
	}
	next, err := before.Merge(offer, tx.State.Proposed)
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	return tx.Publish(ctx, next)
}

// Propose gives the draft of a version that the exchange sends: the one that it has sent already, or else this one.
func (tx *Tx) Propose(ctx context.Context, version uint64, content []byte) ([]byte, error) {
	if tx.State.ProposedVersion == int64(version) {
		row, err := tx.GetDocument(ctx, db.GetDocumentParams{Name: draft})
		return row.Content, err
	}
	stored := encoded(content)
	if err := tx.putDocument(ctx, draft, stored); err != nil {
		return nil, err
	}
	return content, tx.SetProposed(ctx, db.SetProposedParams{Proposed: stored.Digest, ProposedVersion: int64(version)})
}

// KeepPeerClaims stores the other operator's encoded claims, each unless it is nil. They are its records, and not
// audited here until they are in a directory.
func (tx *Tx) KeepPeerClaims(ctx context.Context, ports, prefixes []byte) error {
	for name, content := range map[string][]byte{peerPorts: ports, peerPrefixes: prefixes} {
		if content == nil {
			continue
		}
		if err := tx.putDocument(ctx, name, encoded(content)); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) putDocument(ctx context.Context, name string, content Encoded) error {
	tx.touched = true
	return tx.PutDocument(ctx, db.PutDocumentParams{Name: name, Digest: content.Digest, Content: content.Content})
}

// finishBatch gives the first error of a batch.
func finishBatch(results interface{ Exec(func(int, error)) }) (first error) {
	results.Exec(func(_ int, err error) {
		if first == nil {
			first = err
		}
	})
	return first
}
