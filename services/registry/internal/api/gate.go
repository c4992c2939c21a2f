// Package api is the registry's gRPC services, behind the rules on who may call them.
package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/internal/bounded"
	"ixward/services/registry/internal/config"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/identity"
	"ixward/services/registry/internal/link"
	"ixward/services/registry/internal/store"
)

const (
	// callLimit bounds a call whose client set no deadline, and so how long it can hold the database's lock.
	callLimit = 2 * time.Minute
	// This many large requests to one method are read at a time.
	largeRequests = 2
	// How long a request, and an import, may take to arrive.
	readLimit   = time.Minute
	uploadLimit = 10 * time.Minute
	// A report holds a message for each port or route.
	reportParts = 2 * directory.MaxWidth
)

// Service serves gRPC over net/http, which lets it refuse a caller before reading the request, and give each method a
// size limit of its own.
type Service struct {
	pb.UnsafeRegistryServiceServer

	store         *store.Store
	authenticator identity.Authenticator
	admins        map[string]bool
	log           *slog.Logger
	// By the size of request that each takes.
	servers  map[int]*grpc.Server
	refusals *grpc.Server
	// For each method that takes large requests from outside the operator.
	slots     map[string]chan struct{}
	open      openCalls
	imports   imports
	addresses *addressPace
	stopping  chan struct{}
	calls     *prometheus.CounterVec
	streams   prometheus.Gauge
	// A *rate.Limiter for each paced.
	paces sync.Map

	preparing sync.Mutex
	prepared  *preparedDirectory
}

type (
	callerKey  struct{}
	refusalKey struct{}
)

// New registers the service's metrics.
func New(records *store.Store, authenticator identity.Authenticator, admins config.Admins, checks healthpb.HealthServer, metrics prometheus.Registerer, log *slog.Logger) (*Service, error) {
	s := &Service{
		store: records, authenticator: authenticator, log: log,
		admins: map[string]bool{}, servers: map[int]*grpc.Server{}, slots: map[string]chan struct{}{}, stopping: make(chan struct{}),
		open: openCalls{counts: map[allowance]int{}}, imports: newImports(), addresses: newAddressPace(),
	}
	for _, key := range admins.Keys {
		s.admins[identity.Identity{Key: key}.Name()] = true
	}
	for _, text := range admins.Emails {
		email, ok := identity.ParseEmail(text)
		if !ok {
			return nil, fmt.Errorf("admins.emails: %q is not an email address", text)
		}
		s.admins[email] = true
	}
	for method, rule := range rules {
		if rule.maxBytes > small && rule.callers != operatorAdmin && rule.callers != ownServer {
			s.slots[method] = make(chan struct{}, largeRequests)
		}
	}
	s.registerMetrics(metrics)
	peer := &peerService{Partner: &link.Partner{Store: records, Log: log}, service: s}
	for _, maxBytes := range []int{small, medium, report, offer, fromPeer, upload} {
		codec := bounded.Codec(bounded.Usual)
		switch maxBytes {
		case report:
			codec = bounded.Codec(reportParts)
		case upload:
			codec = bounded.FileCodec()
		}
		server := grpc.NewServer(grpc.MaxRecvMsgSize(maxBytes), grpc.ForceServerCodecV2(codec), grpc.UnaryInterceptor(s.unary))
		pb.RegisterRegistryServiceServer(server, s)
		pb.RegisterPeerServiceServer(server, peer)
		healthpb.RegisterHealthServer(server, checks)
		reflection.Register(server)
		s.servers[maxBytes] = server
	}
	s.refusals = grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		return stream.Context().Value(refusalKey{}).(error)
	}))
	return s, nil
}

// Stop ends the streams, so that their clients move to another replica.
func (s *Service) Stop() { close(s.stopping) }

func (s *Service) ServeHTTP(writer http.ResponseWriter, request *http.Request) {
	ctx, method := request.Context(), request.URL.Path
	rule, ofFilter := filterRules[method]
	if !ofFilter {
		rule = rules[method]
	}
	if rule.callers == 0 {
		method = "unknown"
	}
	who, err := s.admit(request, rule)
	if errors.Is(err, identity.ErrOutdatedProxy) {
		// This sends GOAWAY, so the proxy dials again with the certificate that it has now.
		writer.Header().Set("Connection", "close")
	}
	if err == nil && ofFilter && s.store.Operator.Side != directory.Exchange {
		err = status.Error(codes.FailedPrecondition, "this is the partner's registry: the filter fleet, contracts and quotas are at the exchange's")
	}
	call, slots := http.NewResponseController(writer), s.slots[method]
	if err == nil {
		var leave func()
		if leave, err = s.enter(who, slots != nil, call, connectionOf(request)); err == nil {
			defer leave()
		}
	}
	if err == nil {
		// A copy, since a handler must not change the server's own.
		request = request.WithContext(context.WithValue(ctx, callerKey{}, who))
		err = limitBody(request, call, rule)
	}
	if err == nil && rule.maxBytes == upload {
		var release func()
		if release, err = s.imports.reserve(request); err == nil {
			defer release()
		}
	}
	if err == nil && slots != nil {
		// Refused rather than queued: unread bodies would use up the window of a connection that others share.
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			err = status.Error(codes.Unavailable, "the registry is busy with large requests: try again")
		}
	}
	if err != nil {
		s.calls.WithLabelValues(method, status.Code(err).String()).Inc()
		s.refusals.ServeHTTP(writer, request.WithContext(context.WithValue(ctx, refusalKey{}, err)))
		return
	}
	s.servers[rule.maxBytes].ServeHTTP(writer, request)
}

func (s *Service) identify(request *http.Request, rule rule) (who caller, err error) {
	switch who.needs = rule.callers; who.needs {
	case 0:
		return who, status.Error(codes.Unimplemented, "this registry has no such method")
	case anyone:
		return who, nil
	case exchange:
		who.successions = successions(request.Header)
	}
	if who.Identity, err = s.authenticator.Identify(request); err == nil && who.Name() == "" {
		err = status.Error(codes.Unauthenticated, "this call needs an Ed25519 client certificate or an ID token")
	}
	return who, err
}

func (s *Service) admit(request *http.Request, rule rule) (caller, error) {
	who, err := s.identify(request, rule)
	if errors.Is(err, identity.ErrOutdatedProxy) {
		return who, err
	}
	if err := cmp.Or(s.paceStranger(request, who), err); err != nil {
		return who, err
	}
	if who = s.classify(who, nil); who.allowed() {
		return who, nil
	}
	view, err := s.store.Fresh(request.Context())
	if err != nil {
		return who, s.explain(err)
	}
	return s.permit(who, view)
}

func (s *Service) permit(who caller, view *store.View) (caller, error) {
	who = s.classify(who, view)
	_, isFormer := view.Former[who.Key]
	switch {
	case who.allowed():
		return who, nil
	case view.Publication.Revoked(who.Key):
		return who, status.Errorf(codes.PermissionDenied, "%s is revoked", who.Name())
	case isFormer:
		return who, status.Errorf(codes.PermissionDenied, "%s was replaced, or its port removed", who.Name())
	}
	return who, status.Errorf(codes.PermissionDenied, "%s may not make this call at this registry", who.Name())
}

// successions ignores what it cannot read, which then leads nowhere. A proxy may join the values with commas.
func successions(header http.Header) (statements []*directorypb.SignedStatement) {
	for text := range strings.SplitSeq(strings.Join(header.Values(link.SuccessionHeader), ","), ",") {
		var statement directorypb.SignedStatement
		if raw, err := base64.RawStdEncoding.DecodeString(strings.Trim(text, " =")); err == nil && proto.Unmarshal(raw, &statement) == nil {
			statements = append(statements, &statement)
		}
	}
	return statements
}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

func (s *Service) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	var response any
	// The caller was admitted by its headers, and may have taken any time over the rest.
	err := callerOf(ctx).checkExpiry()
	if err == nil && rules[info.FullMethod].maxBytes == upload {
		response, err = s.imports.inTurn(ctx, func() (any, error) { return handler(ctx, request) })
	} else if err == nil {
		response, err = handler(ctx, request)
	}
	err = s.explain(err)
	s.calls.WithLabelValues(info.FullMethod, status.Code(err).String()).Inc()
	return response, err
}

// explain turns the database's errors into statuses. Their details go to the log only.
func (s *Service) explain(err error) error {
	if _, ok := status.FromError(err); ok {
		return err
	}
	var failure *pgconn.PgError
	switch {
	case errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return status.FromContextError(err).Err()
	case errors.Is(err, store.ErrUnavailable):
	// Classes 22 and 23 are bad data and broken constraints, which trying again does not mend.
	case errors.As(err, &failure) && (strings.HasPrefix(failure.Code, "22") || strings.HasPrefix(failure.Code, "23")):
		s.log.Error("the database refused a change", "error", err)
		return status.Error(codes.Internal, "the database refused the change: see the registry's log")
	default:
		s.log.Warn("a call failed in the database", "error", err)
	}
	return status.Error(codes.Unavailable, store.ErrUnavailable.Error())
}

func invalid(format string, arguments ...any) error {
	return status.Errorf(codes.InvalidArgument, format, arguments...)
}

// within fails unless the caller may deal with a member.
func within(ctx context.Context, asn uint32) error {
	if who := callerOf(ctx); !who.sees(asn) {
		return status.Errorf(codes.PermissionDenied, "%s is not an admin of that member", who.Name())
	}
	return nil
}
