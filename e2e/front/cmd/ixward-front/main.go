// Command ixward-front runs the chart's Envoy and an OpenID Connect provider before one of the lab's registries. Once
// they are ready, it prints one line of JSON: the portal's address, and the registry's `oidc` section.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"syscall"

	"ixward/e2e/front"
)

func main() {
	var o front.Options
	flag.StringVar(&o.Role, "role", "exchange", "exchange or partner")
	flag.StringVar(&o.Repository, "repository", ".", "the `folder` that has charts and .tools")
	flag.StringVar(&o.Folder, "folder", "", "a `folder` for Envoy's files and log")
	flag.TextVar(&o.Portal, "portal", netip.AddrPort{}, "where Envoy listens, as 127.0.0.1:PORT")
	flag.TextVar(&o.Issuer, "issuer", netip.AddrPort{}, "where the provider listens, likewise")
	flag.TextVar(&o.Monitoring, "monitoring", netip.AddrPort{}, "where Envoy serves /metrics, likewise")
	flag.TextVar(&o.Registry, "registry", netip.AddrPort{}, "the registry's address and port")
	flag.StringVar(&o.RegistryCA, "registry-ca", "", "the `file` of a CA that has certified it as ixward-registry")
	flag.Func("user", "an `email` address to offer; repeat it for more", func(email string) error {
		o.Users = append(o.Users, email)
		return nil
	})
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "For the lab only: it signs in whoever asks, and so listens only on loopback.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "ixward-front:", err)
		os.Exit(1)
	}
}

func run(o front.Options) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	running, err := front.Start(ctx, o)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).
		Encode(map[string]any{"portal": running.URL, "oidc": running.OIDC()}); err != nil {
		return err
	}
	return running.Wait()
}
