// Package server puts a registry together and runs it.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"ixward/services/internal/certificates"
	"ixward/services/internal/connections"
	"ixward/services/internal/program"
	"ixward/services/registry/internal/api"
	"ixward/services/registry/internal/config"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/identity"
	"ixward/services/registry/internal/link"
	"ixward/services/registry/internal/portal"
	"ixward/services/registry/internal/store"
)

// stopLimit is how long calls in progress get to finish.
const stopLimit = 10 * time.Second

// Server is one replica.
type Server struct {
	store       *store.Store
	service     *api.Service
	portal      *portal.Portal
	certificate func() *tls.Certificate
	lead        func(context.Context)
	health      *health.Server
	metrics     *prometheus.Registry
	log         *slog.Logger
}

// New reads the files that a configuration names. It needs neither the database nor the other operator.
func New(c config.Config, log *slog.Logger) (*Server, error) {
	operator, err := c.Operator()
	if err != nil {
		return nil, err
	}
	s := &Server{lead: func(context.Context) {}, health: health.NewServer(), metrics: program.NewMetrics(), log: log}
	var failures [5]error
	s.certificate, failures[0] = certificates.Pair(log, c.TLS.Certificate, c.TLS.Key)
	authenticator := identity.Authenticator{ProxyName: c.ProxyName, ControllerName: c.ControllerName}
	authenticator.CA, failures[1] = certificates.Authorities(log, c.TLS.CA)
	if c.OIDC.Issuer != "" {
		authenticator.Issuer = &identity.Issuer{URL: c.OIDC.Issuer, Audience: c.OIDC.Audience, Log: log}
		authenticator.Issuer.CA, failures[2] = certificates.Authorities(log, c.OIDC.CA)
	}
	exchange := &link.Exchange{Endpoint: c.Peer.Endpoint, Log: log}
	exchange.CA, failures[3] = certificates.Authorities(log, c.Peer.CA)
	if c.Portal.Folder != "" {
		settings := portal.Settings{Issuer: c.OIDC.Issuer, ClientID: c.OIDC.Audience, Name: c.Portal.Name, Role: c.Role, Registry: c.Portal.Registry}
		s.portal, failures[4] = portal.New(c.Portal.Folder, settings, authenticator.Issuer.Origins)
	}
	if err := errors.Join(failures[:]...); err != nil {
		return nil, err
	}
	if s.store, err = store.New(c.DatabaseURL, operator, log); err != nil {
		return nil, err
	}
	if operator.Side == directory.Exchange {
		exchange.Store, s.lead = s.store, exchange.Run
	}
	if s.service, err = api.New(s.store, authenticator, c.Admins, s.health, s.metrics, log); err != nil {
		s.store.Close()
		return nil, err
	}
	return s, nil
}

// Run serves until ctx ends. monitoring may be nil.
func (s *Server) Run(ctx context.Context, listener, monitoring net.Listener) error {
	defer s.store.Close()
	s.log.Info("listening", "address", listener.Addr().String(), "role", s.store.Operator.Side.String(), "root_key", s.store.Operator.Signer.Public.String())
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, s.service.Stop)
	s.health.SetServingStatus("", healthpb.HealthCheckResponse_NOT_SERVING)
	go s.becomeReady(ctx, s.store.Current())
	group.Go(func() error { s.store.Run(ctx, s.lead); return nil })
	var handler http.Handler = s.service
	if s.portal != nil {
		handler = s.portal.Before(handler)
	}
	handler = s.service.NoteProxy(handler)
	group.Go(func() error {
		return s.serve(ctx, handler, api.ConnContext, connections.Listener(listener, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate(), nil },
			// The handshake proves the key. Who that is, and whether a CA vouches for it, is decided for each call.
			ClientAuth: tls.RequestClientCert,
			MinVersion: tls.VersionTLS12,
			NextProtos: []string{"h2"},
		}))
	})
	if monitoring != nil {
		monitor := program.Monitor(s.metrics, s.health, grpc.NewServer())
		group.Go(func() error { return s.serve(ctx, monitor, nil, monitoring) })
	}
	return group.Wait()
}

// becomeReady waits for the first view, so that a broken upgrade does not replace working replicas. From then on the
// registry is ready whatever the database does, since watchers are served from memory.
func (s *Server) becomeReady(ctx context.Context, empty *store.View) {
	select {
	case <-empty.Superseded:
		s.health.Resume()
	case <-ctx.Done():
	}
}

func (s *Server) serve(ctx context.Context, handler http.Handler, connContext func(context.Context, net.Conn) context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           handler,
		ConnContext:       connContext,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Hour,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		// A proxy carries every member's stream over few connections.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 2 * directory.MaxWidth, SendPingTimeout: 30 * time.Second, WriteByteTimeout: time.Minute},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}
