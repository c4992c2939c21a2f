package server_test

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
)

// relay stands between the two registries, and lets a test interfere with Sign.
type relay struct {
	pb.UnimplementedPeerServiceServer
	partner pb.PeerServiceClient
	sign    func(context.Context, *pb.SignRequest) (*pb.SignResponse, error)
}

func (r *relay) Follow(request *pb.FollowRequest, stream grpc.ServerStreamingServer[pb.FollowResponse]) error {
	from, err := r.partner.Follow(stream.Context(), request)
	for err == nil {
		if _, err = from.Recv(); err == nil {
			err = stream.Send(&pb.FollowResponse{})
		}
	}
	return err
}

func (r *relay) Sync(ctx context.Context, request *pb.SyncRequest) (*pb.SyncResponse, error) {
	return r.partner.Sync(ctx, request)
}

func (r *relay) Sign(ctx context.Context, request *pb.SignRequest) (*pb.SignResponse, error) {
	return r.sign(ctx, request)
}

func TestTheExchangeSignsNoDraftAndSurvivesALostAnswer(t *testing.T) {
	p := newPair(t)
	between := &relay{partner: pb.NewPeerServiceClient(p.partner.dial(p.exchange.root.certificate()))}
	var losing atomic.Bool
	var lost atomic.Int32
	between.sign = func(ctx context.Context, request *pb.SignRequest) (*pb.SignResponse, error) {
		equal(t, "signatures that a partner could keep", len(request.Draft.Signatures), 0)
		response, err := between.partner.Sign(ctx, request)
		if err == nil && losing.Load() {
			lost.Add(1)
			return nil, status.Error(codes.Unavailable, "the connection broke")
		}
		return response, err
	}
	certificate := issue(&p.partner.ca, "relay")
	server, listener := grpc.NewServer(grpc.Creds(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{certificate}}))), must(net.Listen("tcp", "127.0.0.1:0"))
	pb.RegisterPeerServiceServer(server, between)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	p.exchange.config.Peer.Endpoint = listener.Addr().String()
	w := p.start()

	losing.Store(true)
	p.join(64501, "192.0.2.1")
	eventually(t, "an answer is lost", func() bool { return lost.Load() > 0 })
	must(p.partner.DeleteMember(t.Context(), &pb.DeleteMemberRequest{Asn: 64501}))
	second := p.join(64502, "192.0.2.2")
	p.exchange.stop()
	losing.Store(false)
	p.exchange.start()
	w.moveTo(p.partner)
	w.untilListed(second)
	equal(t, "the position after the one that the partner signed away", w.Members[0].Position, 1)
}

func TestFewLargeRequestsAreReadAtATime(t *testing.T) {
	o := newPair(t).partner
	o.listRouteServer()
	ctx, cancel := context.WithCancel(t.Context())
	conn := o.dial(o.routeServer.certificate())
	eventually(t, "requests that never end fill the places", func() bool {
		must(conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, pb.RegistryService_OfferDirectory_FullMethodName))
		return status.Code(errOf(o.OfferDirectory(ctx, &pb.OfferDirectoryRequest{}))) == codes.Unavailable
	})
	cancel()
	eventually(t, "the places are free again", func() bool {
		return status.Code(errOf(o.OfferDirectory(t.Context(), &pb.OfferDirectoryRequest{}))) == codes.FailedPrecondition
	})
}
