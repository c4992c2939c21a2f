// Package server puts placement together and runs it.
package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	pb "ixward/proto/go/placement/v1"
	"ixward/services/internal/bounded"
	"ixward/services/internal/certificates"
	"ixward/services/internal/keys"
	"ixward/services/internal/program"
	"ixward/services/placement/internal/api"
	"ixward/services/placement/internal/config"
	"ixward/services/placement/internal/keytls"
	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/upstream"
)

const (
	maxReportBytes = 1 << 20
	// More messages than a true report of that size holds.
	maxReportParts  = 1 << 16
	maxHeaderBytes  = 16 << 10
	maxMonitorBytes = 16 << 10
	// Thousands of connections each carry one small report a second.
	readBufferBytes   = 4 << 10
	windowBytes       = 64 << 10
	memberConnections = 4
	maxStreams        = 8
	handshakeTimeout  = 10 * time.Second
	pingAfter         = 30 * time.Second
)

// Server is the one placement of an exchange.
type Server struct {
	// The registry's.
	endpoint    string
	authorities func() *x509.CertPool

	identity tls.Certificate
	registry *upstream.Registry
	service  *api.Service
	health   *health.Server
	metrics  *prometheus.Registry
	log      *slog.Logger
}

// New reads the files that a configuration names. It does not need the registry.
func New(c config.Config, log *slog.Logger) (*Server, error) {
	s := &Server{endpoint: c.Registry.Endpoint, health: health.NewServer(), metrics: program.NewMetrics(), log: log}
	metrics := prometheus.WrapRegistererWithPrefix("ixward_placement_", s.metrics)
	var failures [3]error
	s.identity, failures[0] = keytls.Load(c.Key)
	s.registry, failures[1] = upstream.Open(c.State, metrics, log)
	s.authorities, failures[2] = certificates.Authorities(log, c.Registry.CA)
	err := errors.Join(failures[:]...)
	if err == nil {
		s.service, err = api.New(c.Alpha, s.registry, metrics, log)
	}
	return s, err
}

// Run serves until ctx ends. monitoring may be nil. Streams are simply cut: what they carry is all said again.
func (s *Server) Run(ctx context.Context, listener, monitoring net.Listener) error {
	s.log.Info("listening", "address", listener.Addr().String(), "key", keytls.Own(s.identity).String())
	s.health.SetServingStatus("", healthpb.HealthCheckResponse_NOT_SERVING)
	server := grpc.NewServer(
		grpc.Creds(&limitedConnections{
			TransportCredentials: credentials.NewTLS(keytls.Server(s.identity, s.service.Admits)),
			most:                 s.mostConnections,
		}),
		grpc.ForceServerCodecV2(bounded.Codec(maxReportParts)),
		grpc.ConnectionTimeout(handshakeTimeout), grpc.MaxRecvMsgSize(maxReportBytes), grpc.MaxConcurrentStreams(maxStreams),
		grpc.MaxHeaderListSize(maxHeaderBytes), grpc.ReadBufferSize(readBufferBytes),
		// A window that adapts costs a ping for each report, and lets 16 MiB wait on each stream.
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	)
	pb.RegisterPlacementServiceServer(server, s.service)
	healthpb.RegisterHealthServer(server, s.health)
	reflection.Register(server)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { s.registry.Run(ctx, s.dialRegistry); return nil })
	group.Go(func() error { s.service.Run(ctx, s.health.Resume); return nil })
	group.Go(func() error { <-ctx.Done(); server.Stop(); return nil })
	group.Go(func() error { return server.Serve(listener) })
	if monitoring != nil {
		monitor := s.monitor()
		group.Go(func() error { <-ctx.Done(); return monitor.Close() })
		group.Go(func() error { return monitor.Serve(monitoring) })
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

func (s *Server) mostConnections(key keys.Key) int {
	// The whole fleet may share a key.
	if s.registry.List().HostKeys[key] {
		return plan.MaxInstances
	}
	return memberConnections
}

func (s *Server) monitor() *http.Server {
	services := grpc.NewServer(grpc.MaxRecvMsgSize(maxMonitorBytes))
	pb.RegisterDemandServiceServer(services, s.service)
	server := &http.Server{
		Handler: program.Monitor(s.metrics, s.health, services), Protocols: new(http.Protocols),
		ReadHeaderTimeout: handshakeTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}

func (s *Server) dialRegistry() (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+s.endpoint,
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter}),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
			RootCAs: s.authorities(), MinVersion: tls.VersionTLS13,
			// A proxy may name its CA in the handshake, which would make Go hold back a self-signed certificate.
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &s.identity, nil },
		})))
}
