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

	"ixward/operators/api/v1alpha1"
	directoryv1 "ixward/proto/go/directory/v1"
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
func (r Registry) replaceServers(ctx context.Context, servers []*registryv1.RouteServer) (answer *registryv1.ReplaceRouteServersResponse, err error) {
	err = r.tell(ctx, "the servers", func(ctx context.Context, registry registryv1.RegistryServiceClient) (err error) {
		answer, err = registry.ReplaceRouteServers(ctx, &registryv1.ReplaceRouteServersRequest{Servers: servers})
		return err
	})
	return answer, err
}

// setFleet tells the registry of the filter fleet, or with nil that there is none, and says if the directory agrees.
func (r Registry) setFleet(ctx context.Context, fleet *directoryv1.FilterFleet) (listed bool, err error) {
	err = r.tell(ctx, "the fleet", func(ctx context.Context, registry registryv1.RegistryServiceClient) error {
		answer, err := registry.SetFilterFleet(ctx, &registryv1.SetFilterFleetRequest{Fleet: fleet})
		listed = answer.GetListed()
		return err
	})
	return listed, err
}

// setSplitBoxHosts replaces this side's entries or processors, and says if the directory agrees.
func (r Registry) setSplitBoxHosts(ctx context.Context, side v1alpha1.Side, hosts []*directoryv1.SplitboxHost) (listed bool, err error) {
	role := registryv1.SplitboxRole_SPLITBOX_ROLE_PROCESSOR
	if side == v1alpha1.RoleEntry.Side() {
		role = registryv1.SplitboxRole_SPLITBOX_ROLE_ENTRY
	}
	err = r.tell(ctx, "the SplitBox hosts", func(ctx context.Context, registry registryv1.RegistryServiceClient) error {
		answer, err := registry.SetSplitboxHosts(ctx, &registryv1.SetSplitboxHostsRequest{Role: role, Hosts: hosts})
		listed = answer.GetListed()
		return err
	})
	return listed, err
}

// tell makes each call on its own connection, so renewed certificates count at once.
func (r Registry) tell(ctx context.Context, what string, call func(context.Context, registryv1.RegistryServiceClient) error) error {
	config, err := r.tlsConfig()
	if err != nil {
		return fmt.Errorf("cannot read the operator's certificates: %w", err)
	}
	connection, err := grpc.NewClient("passthrough:///"+r.Endpoint, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	if err != nil {
		return fmt.Errorf("cannot dial the registry at %s: %w", r.Endpoint, err)
	}
	defer func() { _ = connection.Close() }()

	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	if err := call(ctx, registryv1.NewRegistryServiceClient(connection)); err != nil {
		return fmt.Errorf("the registry at %s did not take %s: %s", r.Endpoint, what, status.Convert(err).Message())
	}
	return nil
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
