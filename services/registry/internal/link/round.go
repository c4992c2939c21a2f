package link

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store"
)

var errRefused = errors.New("not signed")

// round brings both registries up to date, and has the next directory signed if one is due.
type round struct {
	*Exchange
	partner pb.PeerServiceClient
	// What the partner last said that it has.
	theirs *pb.Holdings
	// The problem that the partner is told of.
	told string
}

func (r *round) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, roundLimit)
	defer cancel()
	view, err := r.sync(ctx)
	if err != nil {
		return err
	}
	draft := view.Agreement().Draft(r.Store.Operator.Settings, time.Now())
	if draft == nil {
		return nil
	}
	return r.sign(ctx, view, draft)
}

// sync gives a view with the partner's claims, whose directory and statements the partner has too.
func (r *round) sync(ctx context.Context) (*store.View, error) {
	view, err := r.Store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	// The first exchange may only show what the partner lacks, and the second may bring a directory to sign anew.
	for attempt := 1; ; attempt++ {
		response, err := r.partner.Sync(ctx, &pb.SyncRequest{Update: update(r.Store.Operator, view, r.theirs), Error: r.told})
		if err != nil {
			r.theirs = nil
			return nil, r.unreachable(err)
		}
		known, sent := r.theirs != nil, view.Publication
		if view, err = accept(ctx, r.Store, response.Update); err != nil {
			return nil, err
		}
		r.theirs = response.Update.Holdings
		inStep := known && view.Publication == sent && r.theirs.DirectoryVersion == sent.Directory.Version
		if attempt == 3 || inStep && !carriesData(update(r.Store.Operator, view, r.theirs)) {
			return view, mismatch(r.Store.Operator, view, response.Update)
		}
	}
}

// sign adds the exchange's signature last, as it publishes, so that a partner cannot collect it on drafts that it
// refuses. A draft is sent again until the partner signs or refuses it, since an answer can be lost.
func (r *round) sign(ctx context.Context, view *store.View, draft *directory.Directory) error {
	content := draft.Encode()
	if _, err := view.Publication.Decode(content); err != nil {
		return fmt.Errorf("the next directory would be invalid: %w", err)
	}
	err := r.Store.Write(ctx, store.Registry, func(tx *store.Tx) (err error) {
		content, err = tx.Propose(ctx, draft.Version, content)
		return err
	})
	if err != nil {
		return err
	}
	offer := &directorypb.SignedDirectory{Format: directory.Format, Directory: content}
	response, err := r.partner.Sign(ctx, &pb.SignRequest{Draft: offer})
	if status.Code(err) == codes.FailedPrecondition {
		return cmp.Or(r.withdraw(ctx, content), fmt.Errorf("version %d is %w: %s", draft.Version, errRefused, status.Convert(err).Message()))
	} else if err != nil {
		return r.unreachable(err)
	}
	offer.Signatures = append(offer.Signatures, response.Signature)
	if err := r.Store.Write(ctx, store.Registry, func(tx *store.Tx) error { return tx.Adopt(ctx, offer) }); err != nil {
		return err
	}
	r.Log.Info("published a directory", "version", draft.Version)
	_, err = r.sync(ctx)
	return err
}

func (r *round) withdraw(ctx context.Context, content []byte) error {
	queries, err := r.Store.Queries()
	if err != nil {
		return err
	}
	digest := sha256.Sum256(content)
	return queries.WithdrawProposed(ctx, digest[:])
}
