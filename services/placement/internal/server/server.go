// Package server puts placement together and runs it.
package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	pb "ixward/proto/go/placement/v1"
	"ixward/services/placement/internal/api"
	"ixward/services/placement/internal/config"
	"ixward/services/placement/internal/keys"
	"ixward/services/placement/internal/members"
)

const (
	maxReportBytes   = 1 << 20
	maxStreams       = 8
	handshakeTimeout = 10 * time.Second
	pingAfter        = 30 * time.Second
)

// Server is the one placement of an exchange.
type Server struct {
	registry config.Registry
	identity tls.Certificate
	members  *members.Follower
	service  *api.Service
	health   *health.Server
	metrics  *prometheus.Registry
	log      *slog.Logger
}

// New reads the files that a configuration names. It does not need the registry.
func New(c config.Config, log *slog.Logger) (*Server, error) {
	s := &Server{registry: c.Registry, health: health.NewServer(), metrics: prometheus.NewRegistry(), log: log}
	s.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	var failures [3]error
	s.identity, failures[0] = keys.Load(c.Key)
	s.members, failures[1] = members.Open(c.Registry.Accepted, log)
	_, failures[2] = s.authorities()
	err := errors.Join(failures[:]...)
	if err == nil {
		s.service, err = api.New(c, s.members, s.metrics, log)
	}
	return s, err
}

// Run serves until ctx ends. monitoring may be nil. Streams are simply cut: what they carry is all said again.
func (s *Server) Run(ctx context.Context, listener, monitoring net.Listener) error {
	s.log.Info("listening", "address", listener.Addr().String(), "key", keys.Own(s.identity).String())
	s.health.SetServingStatus("", healthpb.HealthCheckResponse_NOT_SERVING)
	server := grpc.NewServer(
		grpc.Creds(credentials.NewTLS(keys.Server(s.identity, s.service.Admits))),
		grpc.ConnectionTimeout(handshakeTimeout), grpc.MaxRecvMsgSize(maxReportBytes), grpc.MaxConcurrentStreams(maxStreams),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	)
	pb.RegisterPlacementServiceServer(server, s.service)
	healthpb.RegisterHealthServer(server, s.health)
	reflection.Register(server)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { s.members.Follow(ctx, s.dialRegistry); return nil })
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

func (s *Server) monitor() *http.Server {
	checks := grpc.NewServer()
	healthpb.RegisterHealthServer(checks, s.health)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{}))
	mux.Handle("POST /"+healthpb.Health_ServiceDesc.ServiceName+"/", checks)
	server := &http.Server{Handler: mux, Protocols: new(http.Protocols), ReadHeaderTimeout: handshakeTimeout}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}

// dialRegistry reads the CA again, so that a renewal needs no restart.
func (s *Server) dialRegistry() (*grpc.ClientConn, error) {
	roots, err := s.authorities()
	if err != nil {
		return nil, err
	}
	return grpc.NewClient("passthrough:///"+s.registry.Endpoint,
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter}),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
			RootCAs: roots, MinVersion: tls.VersionTLS13,
			// A proxy may name its CA in the handshake, which would make Go hold back a self-signed certificate.
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &s.identity, nil },
		})))
}

// authorities gives nil for the system's.
func (s *Server) authorities() (*x509.CertPool, error) {
	if s.registry.CA == "" {
		return nil, nil
	}
	text, err := os.ReadFile(s.registry.CA)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s: no certificate in PEM", s.registry.CA)
	}
	return roots, nil
}
