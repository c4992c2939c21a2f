package api

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/placement/v1"
	"ixward/services/internal/keys"
)

const (
	protocol = 1
	// A caller's reports are read no faster than this, so that it cannot keep the rounds busy.
	reportGap = 100 * time.Millisecond
)

// Member serves a member's agent.
func (s *Service) Member(stream grpc.BidiStreamingServer[pb.MemberRequest, pb.MemberResponse]) error {
	key, list := caller(stream.Context()), s.registry.List()
	position, listed := list.Positions[key]
	unlisted := status.Errorf(codes.PermissionDenied, "the key %s is not a member's in the directory, or is revoked", key)
	if !listed {
		return unlisted
	}
	if time.Now().After(list.Expires) {
		return status.Errorf(codes.Unavailable, "placement's directory, version %d, has expired", list.Version)
	}
	take := func(request *pb.MemberRequest) (any, error) {
		if _, listed := s.registry.List().Positions[key]; !listed {
			return nil, unlisted
		}
		report, byPrefix, err := agentReport(position, request)
		if err == nil {
			err = s.rounds.Agent(time.Now(), report)
		}
		if err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		s.reports[position] = byPrefix
		return position, nil
	}
	pace, _ := s.paces.LoadOrStore(position, newPace())
	return converse(s, stream, pace.(*rate.Limiter), take, func(r *round, _ any) (*pb.MemberResponse, error) {
		if _, listed := s.registry.List().Positions[key]; !listed {
			return nil, unlisted
		}
		return r.forMember(position), nil
	})
}

// Instance serves the host of a filter instance.
func (s *Service) Instance(stream grpc.BidiStreamingServer[pb.InstanceRequest, pb.InstanceResponse]) error {
	key := caller(stream.Context())
	var first, warned string
	take := func(request *pb.InstanceRequest) (any, error) {
		id := hex.EncodeToString(request.Id)
		if first == "" {
			first = id
		}
		host := s.registry.List().Host(request.Endpoint)
		switch {
		case host.Key != key:
			return nil, status.Errorf(codes.PermissionDenied, "the directory lists no filter host at %.64q with the key %s", request.Endpoint, key)
		case len(request.Id) != len(keys.Key{}) || id != first:
			return nil, status.Error(codes.InvalidArgument, "an instance's ID must be 32 bytes, and the same throughout a stream")
		}
		report, err := instanceReport(request)
		if err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		warning, err := s.rounds.Instance(time.Now(), report)
		if err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		if warning != nil && warning.Error() != warned {
			warned = warning.Error()
			s.log.Warn("an instance reports an invalid figure", "instance", id, "error", warning)
		}
		s.filters[id] = &pb.Filter{Id: request.Id, Endpoint: host.Endpoint, Key: key[:]}
		s.instances[id] = request
		return id, nil
	}
	return converse(s, stream, newPace(), take, func(r *round, id any) (*pb.InstanceResponse, error) { return r.forInstance(id.(string)), nil })
}

func caller(ctx context.Context) (key keys.Key) {
	if from, ok := peer.FromContext(ctx); ok {
		if info, ok := from.AuthInfo.(credentials.TLSInfo); ok {
			key = keys.Certified(info.State.PeerCertificates)
		}
	}
	return key
}

func newPace() *rate.Limiter { return rate.NewLimiter(rate.Every(reportGap), 1) }

type session struct{ end context.CancelCauseFunc }

type request[T any] interface {
	*T
	GetProtocol() uint32
}

// converse gives each report to take, under the lock, which names the sender. From the first round after a report it
// sends what answer makes of each round, unless that is nil.
func converse[In, Out any, R request[In]](
	s *Service, stream grpc.BidiStreamingServer[In, Out], pace *rate.Limiter,
	take func(R) (any, error), answer func(*round, any) (*Out, error),
) error {
	ctx, end := context.WithCancelCause(stream.Context())
	own := &session{end}
	var sender any
	receive := func() error {
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if spoken := R(message).GetProtocol(); spoken != protocol {
			return status.Errorf(codes.FailedPrecondition, "the caller speaks protocol %d, and this placement %d", spoken, protocol)
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		name, err := take(message)
		if err == nil && sender == nil {
			if older := s.sessions[name]; older != nil {
				older.end(status.Error(codes.Aborted, "the same caller has opened a newer stream"))
			}
			sender, s.sessions[name] = name, own
		}
		return err
	}
	defer func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if end(nil); s.sessions[sender] == own {
			delete(s.sessions, sender)
		}
	}()

	if err := receive(); err != nil {
		return outcome(err)
	}
	// A client may hold its next report until it has the headers, and would count as silent by the first round.
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	go func() {
		for ctx.Err() == nil {
			if err := receive(); err != nil {
				end(err)
			}
		}
	}()
	for latest := s.current(); ; {
		select {
		case <-ctx.Done():
			return outcome(context.Cause(ctx))
		case <-latest.superseded:
		}
		latest = s.current()
		response, err := answer(latest, sender)
		if response != nil {
			err = stream.Send(response)
		}
		if err != nil {
			return err
		}
	}
}

// outcome is nil for a caller that closed its side.
func outcome(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
