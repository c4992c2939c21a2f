package controller

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	registryv1 "ixward/proto/go/registry/v1"
)

const registryTimeout = 10 * time.Second

// Registry is how to reach this operator's own registry.
type Registry struct {
	Endpoint string `json:"endpoint"`
	// Name is the DNS name in the registry's certificate.
	Name string `json:"name"`
	// TLSFolder holds tls.crt, tls.key and ca.crt.
	TLSFolder string `json:"tls-folder"`
}

// replaceServers tells the registry of all this operator's servers, and returns what the directory has.
// Each call makes its own connection, so renewed certificates count at once.
func (r Registry) replaceServers(ctx context.Context, servers []*registryv1.RouteServer) (*registryv1.ReplaceRouteServersResponse, error) {
	config, err := r.tlsConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot read the operator's certificates: %w", err)
	}
	connection, err := grpc.NewClient("passthrough:///"+r.Endpoint, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	if err != nil {
		return nil, fmt.Errorf("cannot dial the registry at %s: %w", r.Endpoint, err)
	}
	defer func() { _ = connection.Close() }()

	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	request := &registryv1.ReplaceRouteServersRequest{Servers: servers}
	response, err := registryv1.NewRegistryServiceClient(connection).ReplaceRouteServers(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("the registry at %s did not take the servers: %s", r.Endpoint, status.Convert(err).Message())
	}
	return response, nil
}

func (r Registry) tlsConfig() (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(r.TLSFolder, "tls.crt"), filepath.Join(r.TLSFolder, "tls.key"))
	if err != nil {
		return nil, err
	}
	caFile := filepath.Join(r.TLSFolder, "ca.crt")
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca) {
		return nil, fmt.Errorf("%s holds no certificate", caFile)
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		ServerName:   r.Name,
		RootCAs:      roots,
		Certificates: []tls.Certificate{certificate},
	}, nil
}
