package link

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store"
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

// Sign implements the RPC. The signature leaves only after the directory is committed, and the next draft must have
// the next version, so no version is ever signed twice.
func (p *Partner) Sign(ctx context.Context, request *pb.SignRequest) (*pb.SignResponse, error) {
	operator, content := p.Store.Operator, request.Draft.GetDirectory()
	var response pb.SignResponse
	refuse := func(reason any) error {
		p.Log.Warn("refused the exchange's draft", "reason", reason)
		return status.Errorf(codes.FailedPrecondition, "the partner refuses the draft: %v", reason)
	}
	err := p.Store.Write(ctx, store.Peer, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		if err := view.Publication.CanSign(); err != nil {
			return refuse(err)
		}
		theirs := directory.SignatureBy(view.Publication.Chains.Ends()[directory.Exchange], content, request.Draft.GetSignatures())
		if theirs == nil {
			return refuse("it is not signed by the exchange")
		}
		reviewer := cosign.Reviewer{Published: view.Publication, Own: view.Claims[operator.Side], RouteServerASN: operator.RouteServerASN, Memo: &p.memo}
		if err := reviewer.Review(content, time.Now()); err != nil {
			return refuse(err)
		}
		response.Signature = operator.Signer.Sign(content)
		return tx.Adopt(ctx, signed(content, theirs, response.Signature))
	})
	if err != nil {
		return nil, err
	}
	return &response, nil
}

func signed(content []byte, signatures ...*directorypb.Signature) *directorypb.SignedDirectory {
	return &directorypb.SignedDirectory{Format: directory.Format, Directory: content, Signatures: signatures}
}
