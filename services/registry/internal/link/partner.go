package link

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

// Partner answers the exchange's registry, whose identity the caller has checked.
type Partner struct {
	Store *store.Store
	Log   *slog.Logger

	memo cosign.Memo
}

// Sync implements the RPC.
func (p *Partner) Sync(ctx context.Context, request *pb.SyncRequest) (*pb.SyncResponse, error) {
	view, err := accept(ctx, p.Store, request.Update)
	problem := request.Error
	if err != nil {
		problem = status.Convert(err).Message()
	} else if err := mismatch(p.Store.Operator, view, request.Update); err != nil {
		problem = err.Error()
	}
	if noted := note(ctx, p.Store, problem); err == nil {
		err = noted
	}
	if err != nil {
		return nil, err
	}
	return &pb.SyncResponse{Update: update(p.Store.Operator, view, request.Update.Holdings)}, nil
}

// Sign implements the RPC. The partner signs first, and its signature leaves only after it has recorded the draft.
// Until the exchange returns that version with its own signature, the partner signs nothing else.
func (p *Partner) Sign(ctx context.Context, request *pb.SignRequest) (*pb.SignResponse, error) {
	operator, content := p.Store.Operator, request.Draft.GetDirectory()
	digest := sha256.Sum256(content)
	err := p.Store.Write(ctx, store.Peer, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		// Not a refusal, after which the exchange would forget a draft that another replica may have signed.
		if err := view.Publication.CanSign(); err != nil {
			return status.Error(codes.Unavailable, err.Error())
		}
		if bytes.Equal(tx.State.Proposed, digest[:]) {
			return nil
		}
		version := int64(view.Publication.Directory.Version + 1)
		if tx.State.ProposedVersion >= version {
			return p.refuse(fmt.Errorf("it has signed another draft as version %d", tx.State.ProposedVersion))
		}
		reviewer := cosign.Reviewer{Published: view.Publication, Own: view.Claims[operator.Side], Settings: operator.Settings, Memo: &p.memo}
		if err := reviewer.Review(content, time.Now()); err != nil {
			return p.refuse(err)
		}
		tx.Audit("directory.sign", 0, "version %d, SHA-256 %x", version, digest)
		return tx.SetProposed(ctx, db.SetProposedParams{Proposed: digest[:], ProposedVersion: version})
	})
	if err != nil {
		return nil, err
	}
	return &pb.SignResponse{Signature: operator.Signer.Sign(content)}, nil
}

func (p *Partner) refuse(reason error) error {
	p.Log.Warn("refused the exchange's draft", "reason", reason)
	return status.Errorf(codes.FailedPrecondition, "the partner refuses the draft: %v", reason)
}
