package main

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"ixward/e2e/front"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/config"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/link"
	"ixward/services/registry/internal/pgtest"
	"ixward/services/registry/internal/server"
)

const (
	staffEmail  = "noc@exchange.example"
	memberEmail = "noc@0.example"
	patience    = 3 * time.Minute
)

// exchange is both operators' registries, with Envoy before the exchange's.
type exchange struct {
	ctx     context.Context
	folder  string
	running sync.WaitGroup
	roots   *x509.CertPool
	configs [2]config.Config
	admins  [2]pb.RegistryServiceClient
	front   *front.Front
}

func newSecret() ed25519.PrivateKey {
	_, secret, err := ed25519.GenerateKey(nil)
	check(err)
	return secret
}

func newKey() directory.Signer { return directory.NewSigner(newSecret()) }

func (e *exchange) start(postgres *pgtest.Server) {
	certificate := must(front.SelfSign(e.folder, "localhost", "ixward-registry"))
	e.roots = x509.NewCertPool()
	e.roots.AddCert(must(x509.ParseCertificate(certificate.Certificate[0])))
	files := config.TLS{Certificate: filepath.Join(e.folder, "tls.crt"), Key: filepath.Join(e.folder, "tls.key")}
	admin, secrets := newKey(), [2]ed25519.PrivateKey{newSecret(), newSecret()}
	var listeners [2]*net.TCPListener
	for _, side := range directory.Sides {
		root := filepath.Join(e.folder, side.String()+".key")
		der := must(x509.MarshalPKCS8PrivateKey(secrets[side]))
		check(os.WriteFile(root, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600))
		listeners[side] = must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		e.configs[side] = config.Config{
			Role:           side.String(),
			DatabaseURL:    must(postgres.Database()),
			RouteServerASN: 64496,
			RootKey:        root,
			TLS:            files,
			Peer:           config.Peer{RootKey: directory.NewSigner(secrets[side.Other()]).Public},
			Admins:         config.Admins{Keys: []directory.Key{admin.Public}, Emails: []string{staffEmail}},
		}
		e.configs[side].Listen = fmt.Sprint("localhost:", listeners[side].Addr().(*net.TCPAddr).Port)
	}
	e.front = must(front.Start(e.ctx, front.Options{
		Role: "exchange", Repository: ".", Folder: filepath.Join(e.folder, "front"), Users: []string{staffEmail},
		Portal: must(front.FreePort()), Issuer: must(front.FreePort()), Monitoring: must(front.FreePort()),
		Registry: netip.MustParseAddrPort(listeners[directory.Exchange].Addr().String()), RegistryCA: files.Certificate,
		// The calls come back to back, which no browser's do.
		Values: []string{"envoy.rateLimit.burst=10000"},
	}))
	own, oidc := &e.configs[directory.Exchange], e.front.OIDC()
	own.Peer.Endpoint, own.Peer.CA = e.configs[directory.Partner].Listen, files.Certificate
	own.OIDC = config.OIDC{Issuer: oidc["issuer"], Audience: oidc["audience"], CA: oidc["ca"]}
	for _, side := range directory.Sides {
		log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
		registry := must(server.New(e.configs[side], log))
		e.running.Go(func() { check(registry.Run(e.ctx, listeners[side], nil)) })
		e.admins[side] = e.dial(side, admin)
		e.await(side, func(status *pb.GetStatusResponse) bool { return status.Database.Ok })
	}
}

// dial reaches a registry directly, as its admin or a machine.
func (e *exchange) dial(side directory.Side, key directory.Signer) pb.RegistryServiceClient {
	config := &tls.Config{
		RootCAs:      e.roots,
		Certificates: []tls.Certificate{must(link.SelfSigned(key))},
		MinVersion:   tls.VersionTLS13,
	}
	return pb.NewRegistryServiceClient(
		must(
			grpc.NewClient(
				"passthrough:///"+e.configs[side].Listen,
				grpc.WithTransportCredentials(credentials.NewTLS(config)),
			),
		),
	)
}

func (e *exchange) signIn(email string) pb.RegistryServiceClient {
	return pb.NewRegistryServiceClient(must(e.front.Browser(must(e.front.Token(email)))))
}

func (e *exchange) await(side directory.Side, holds func(*pb.GetStatusResponse) bool) {
	deadline := time.Now().Add(patience)
	for !holds(must(e.admins[side].GetStatus(e.ctx, &pb.GetStatusRequest{}))) {
		time.Sleep(100 * time.Millisecond)
		if time.Now().After(deadline) {
			check(errors.New("the registries did not become ready"))
		}
	}
}

// repeat does something now, and then as often as a route server reports. A failure shows as missing data.
func (e *exchange) repeat(report func() error) {
	check(report())
	e.running.Go(func() {
		for e.ctx.Err() == nil {
			select {
			case <-e.ctx.Done():
			case <-time.After(3 * time.Second):
				_ = report()
			}
		}
	})
}
