package api

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/link"
	"ixward/services/registry/internal/store"
)

const watchProtocol = 1

// follow gives send the present view and then the newest one after each change, for as long as the caller would still
// be admitted. A slow caller skips views, so nothing queues.
func (s *Service) follow(ctx context.Context, send func(*store.View) error) error {
	s.streams.Inc()
	defer s.streams.Dec()
	who := callerOf(ctx)
	var expired <-chan time.Time
	if !who.Expires.IsZero() {
		expired = time.After(time.Until(who.Expires))
	}
	for {
		view := s.store.Current()
		if !view.Loaded() {
			return s.explain(store.ErrUnavailable)
		}
		if _, err := s.permit(who, view); err != nil {
			return err
		}
		if err := send(view); err != nil {
			return err
		}
		select {
		case <-view.Superseded:
		case <-expired:
			return status.Error(codes.Unauthenticated, "the ID token has expired")
		case <-s.stopping:
			return status.Error(codes.Unavailable, "this replica of the registry is stopping")
		case <-ctx.Done():
			return status.FromContextError(ctx.Err()).Err()
		}
	}
}

// preparedDirectory is encoded once for all watchers, who would otherwise each hold a copy.
type preparedDirectory struct {
	of      *directory.Publication
	message grpc.PreparedMsg
}

func (s *Service) prepare(stream grpc.ServerStream, published *directory.Publication) (*grpc.PreparedMsg, error) {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	if s.prepared == nil || s.prepared.of != published {
		prepared := &preparedDirectory{of: published}
		response := &pb.WatchDirectoryResponse{Protocol: watchProtocol, Version: published.Directory.Version, Directory: published.Proto()}
		if err := prepared.message.Encode(stream, response); err != nil {
			return nil, err
		}
		s.prepared = prepared
	}
	return &s.prepared.message, nil
}

func (s *Service) WatchDirectory(request *pb.WatchDirectoryRequest, stream grpc.ServerStreamingServer[pb.WatchDirectoryResponse]) error {
	if request.Protocol != watchProtocol {
		return status.Errorf(codes.FailedPrecondition, "the watcher speaks protocol %d, and this registry %d", request.Protocol, watchProtocol)
	}
	var sent *directory.Publication
	return s.follow(stream.Context(), func(view *store.View) error {
		if view.Publication == sent {
			return nil
		}
		sent = view.Publication
		if version := sent.Directory.Version; version < max(request.Version, 1) {
			return stream.Send(&pb.WatchDirectoryResponse{Protocol: watchProtocol, Version: version})
		}
		message, err := s.prepare(stream, sent)
		if err != nil {
			return err
		}
		return stream.SendMsg(message)
	})
}

func (s *Service) OfferDirectory(ctx context.Context, request *pb.OfferDirectoryRequest) (*pb.OfferDirectoryResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	// Tried without the lock first, so that a member cannot hold up changes with offers that bring nothing.
	merged, err := view.Publication.Merge(request.Directory, nil)
	if err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	if merged != view.Publication {
		err = s.write(ctx, func(tx *store.Tx) error { return tx.Adopt(ctx, request.Directory) })
	}
	return &pb.OfferDirectoryResponse{Version: merged.Directory.Version}, err
}

type peerService struct {
	pb.UnsafePeerServiceServer
	*link.Partner
	service *Service
}

func (p *peerService) Follow(_ *pb.FollowRequest, stream grpc.ServerStreamingServer[pb.FollowResponse]) error {
	return p.service.follow(stream.Context(), func(*store.View) error { return stream.Send(&pb.FollowResponse{}) })
}
