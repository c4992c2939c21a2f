// Package front puts the chart's Envoy and an OpenID Connect provider before a registry, for the lab, the demo and the
// portal's benchmark. The provider signs in whoever asks, so all of it listens on loopback only.
package front

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
)

// Options says where things are.
type Options struct {
	// "exchange" or "partner".
	Role string
	// Has the chart, and Helm and Envoy in .tools/bin.
	Repository string
	// For the files that are made. Its path must be short enough for a socket.
	Folder string
	// Where to listen. Browsers and the registry must reach the first two as localhost, on these same ports.
	Portal, Issuer, Monitoring netip.AddrPort
	// The registry, and the file of a CA that has certified it as ixward-registry.
	Registry   netip.AddrPort
	RegistryCA string
	// The email addresses that the provider offers.
	Users []string
	// Further values of the chart, each as for Helm's --set.
	Values []string
}

// Front is running until its context ends.
type Front struct {
	*Provider
	// The portal's origin.
	URL string
	// The file of the self-signed certificate that the portal and the provider show.
	Certificate string
	// Wait returns once Envoy has ended.
	Wait func() error
}

// Start returns once Envoy is ready. The registry need not be running yet.
func Start(ctx context.Context, o Options) (*Front, error) {
	for _, address := range []netip.AddrPort{o.Portal, o.Issuer, o.Monitoring} {
		if address.Addr().String() != "127.0.0.1" || address.Port() == 0 {
			return nil, fmt.Errorf(
				"%s is not a port of 127.0.0.1: anyone who reaches the provider can sign in as anyone",
				address,
			)
		}
	}
	if !o.Registry.IsValid() || o.Folder == "" || len(o.Users) == 0 {
		return nil, errors.New("the registry's address, a folder and at least one user are required")
	}
	var err error
	if o.Folder, err = filepath.Abs(o.Folder); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(o.Folder, "config"), 0o700); err != nil {
		return nil, err
	}
	certificate, err := SelfSign(filepath.Join(o.Folder, "tls"), "localhost")
	if err != nil {
		return nil, err
	}
	f := &Front{URL: origin(o.Portal), Certificate: filepath.Join(o.Folder, "tls", "tls.crt")}
	if f.Provider, err = startProvider(ctx, o, certificate); err != nil {
		return nil, err
	}
	f.Wait, err = startEnvoy(ctx, o, f)
	return f, err
}

// OIDC is that section of the registry's configuration.
func (f *Front) OIDC() map[string]string {
	return map[string]string{"issuer": f.oidc.Issuer(), "audience": f.oidc.ClientID, "ca": f.Certificate}
}

// origin has a name, because Envoy knows the portal by SNI, which browsers do not send for an address.
func origin(address netip.AddrPort) string { return fmt.Sprint("https://localhost:", address.Port()) }

// FreePort is one of 127.0.0.1 that was free a moment ago.
func FreePort() (netip.AddrPort, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return netip.AddrPort{}, err
	}
	return netip.MustParseAddrPort(listener.Addr().String()), listener.Close()
}
