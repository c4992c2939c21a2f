// Package config reads the registry's configuration file.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"slices"

	"ixward/services/internal/keys"
	"ixward/services/internal/program"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/document"
)

// Config is the file. See docs/registry.md.
type Config struct {
	program.Addresses `yaml:",inline"`

	Role              string         `yaml:"role"`
	DatabaseURL       string         `yaml:"database-url"`
	RouteServerASN    ASN            `yaml:"route-server-asn"`
	PeeringLANs       []netip.Prefix `yaml:"peering-lans"`
	BlackholeNextHops []netip.Addr   `yaml:"blackhole-next-hops"`
	RootKey           string         `yaml:"root-key"`
	PreviousRootKeys  []string       `yaml:"previous-root-keys"`
	TLS               TLS            `yaml:"tls"`
	ProxyName         string         `yaml:"proxy-name"`
	ControllerName    string         `yaml:"controller-name"`
	Peer              Peer           `yaml:"peer"`
	Admins            Admins         `yaml:"admins"`
	OIDC              OIDC           `yaml:"oidc"`
	Portal            Portal         `yaml:"portal"`
}

// ASN is written as 64496 or AS64496.
type ASN uint32

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *ASN) UnmarshalText(text []byte) error {
	number, err := document.ParseASN(string(text))
	*a = ASN(number)
	return err
}

// TLS is the registry's certificate, and the CA of its domain.
type TLS struct {
	Certificate string `yaml:"certificate"`
	Key         string `yaml:"key"`
	CA          string `yaml:"ca"`
}

// Peer is the other operator.
type Peer struct {
	RootKey  directory.Key `yaml:"root-key"`
	Endpoint string        `yaml:"endpoint"`
	CA       string        `yaml:"ca"`
}

// Admins are operator admins whatever the database holds.
type Admins struct {
	Keys   []directory.Key `yaml:"keys"`
	Emails []string        `yaml:"emails"`
}

// OIDC is where people sign in.
type OIDC struct {
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`
	CA       string `yaml:"ca"`
}

// Portal is served unless it is the zero value.
type Portal struct {
	Folder string `yaml:"folder"`
	// The operator's, and where members reach its registry.
	Name     string `yaml:"name"`
	Registry string `yaml:"registry"`
}

// Load reads and checks a file. Relative paths in it start at its folder.
func Load(path string) (Config, error) {
	c := Config{Addresses: program.Addresses{Listen: ":8443"}}
	if err := program.ReadConfig(path, &c); err != nil {
		return Config{}, err
	}
	c.DatabaseURL = cmp.Or(c.DatabaseURL, os.Getenv("IXWARD_DATABASE_URL"))
	if err := c.validate(); err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	program.Resolve(path, &c.RootKey, &c.TLS.Certificate, &c.TLS.Key, &c.TLS.CA, &c.Peer.CA, &c.OIDC.CA, &c.Portal.Folder)
	for index := range c.PreviousRootKeys {
		program.Resolve(path, &c.PreviousRootKeys[index])
	}
	return c, nil
}

func (c Config) validate() error {
	issuer, _ := url.Parse(c.OIDC.Issuer)
	switch {
	case c.Role != directory.Exchange.String() && c.Role != directory.Partner.String():
		return errors.New("role must be exchange or partner")
	case c.RootKey == "":
		return errors.New("root-key is missing: make one with `ixward key new`")
	case len(c.PreviousRootKeys) >= directory.MaxRootKeys:
		return fmt.Errorf("an operator can have at most %d root keys", directory.MaxRootKeys)
	case c.TLS.Certificate == "" || c.TLS.Key == "":
		return errors.New("tls.certificate or tls.key is missing")
	case c.TLS.CA == "" && c.ProxyName+c.ControllerName != "":
		return errors.New("proxy-name and controller-name need tls.ca")
	case c.ProxyName != "" && c.ProxyName == c.ControllerName:
		return errors.New("proxy-name and controller-name must differ")
	case c.Peer.RootKey.IsZero():
		return errors.New("peer.root-key is missing: it is the other operator's public root key")
	case c.Role == directory.Partner.String() && c.Peer.Endpoint+c.Peer.CA != "":
		return errors.New("peer.endpoint and peer.ca are for the exchange, which dials the partner")
	case slices.Contains(c.Admins.Keys, c.Peer.RootKey):
		return errors.New("the other operator's root key must not be an admin's")
	case c.OIDC != OIDC{} && (issuer == nil || issuer.Scheme != "https" || c.OIDC.Audience == ""):
		return errors.New("oidc needs an https issuer and an audience")
	case c.Portal != Portal{} && (c.Portal.Folder == "" || c.Portal.Name == "" || c.OIDC.Issuer == ""):
		return errors.New("portal needs a folder and a name, and oidc for people to sign in with")
	}
	if err := (directory.Server{Endpoint: c.Portal.Registry}).Validate(); c.Portal != (Portal{}) && err != nil {
		return fmt.Errorf("portal.registry: %w", err)
	}
	if c.Role == directory.Exchange.String() {
		if err := (directory.Server{Endpoint: c.Peer.Endpoint}).Validate(); err != nil {
			return fmt.Errorf("peer.endpoint: %w", err)
		}
	}
	return c.settings().Validate()
}

// settings has the lists in the one order in which two operators compare them.
func (c Config) settings() directory.Settings {
	return directory.Settings{
		RouteServerASN:    uint32(c.RouteServerASN),
		PeeringLANs:       slices.Compact(slices.SortedFunc(slices.Values(c.PeeringLANs), netip.Prefix.Compare)),
		BlackholeNextHops: slices.SortedFunc(slices.Values(c.BlackholeNextHops), netip.Addr.Compare),
	}
}

// Operator reads the root keys.
func (c Config) Operator() (directory.Operator, error) {
	operator := directory.Operator{Peer: c.Peer.RootKey, Settings: c.settings()}
	if c.Role == directory.Partner.String() {
		operator.Side = directory.Partner
	}
	seen := map[directory.Key]bool{c.Peer.RootKey: true}
	for index, path := range append(slices.Clip(c.PreviousRootKeys), c.RootKey) {
		secret, err := keys.ReadSecret(path)
		if err != nil {
			return operator, err
		}
		if index > 0 {
			operator.Previous = append(operator.Previous, operator.Signer)
		}
		operator.Signer = directory.NewSigner(secret)
		if seen[operator.Signer.Public] {
			return operator, fmt.Errorf("%s: the key is also the other operator's, or is listed twice", path)
		}
		seen[operator.Signer.Public] = true
	}
	return operator, nil
}
