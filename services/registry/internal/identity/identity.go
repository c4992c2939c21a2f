// Package identity finds out who sent a request. What they may do is the api package's business.
package identity

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"ixward/services/internal/keys"
	"ixward/services/registry/internal/directory"
)

// Identity is a person, a machine's key, the controller, or with the zero value nobody.
type Identity struct {
	// In lower case.
	Email string
	// When a person's ID token ends.
	Expires    time.Time
	Key        directory.Key
	Controller bool
}

// Name is the caller in the audit log and in the list of users. It is empty for nobody.
func (i Identity) Name() string {
	switch {
	case i.Controller:
		return "controller"
	case !i.Key.IsZero():
		return "key " + i.Key.String()
	}
	return i.Email
}

var emailPattern = regexp.MustCompile(`^[!-?A-~]{1,64}@[!-?A-~]{1,189}$`)

// ParseEmail takes ASCII only, since folding the case of other letters can make two addresses one.
func ParseEmail(text string) (string, bool) {
	text = strings.TrimSpace(text)
	return strings.ToLower(text), emailPattern.MatchString(text)
}

// Authenticator is safe for concurrent use.
type Authenticator struct {
	// The domain's CA, and the names that it gives to the proxy and the controller, if there are any.
	CA                        func() *x509.CertPool
	ProxyName, ControllerName string
	// Nil if people cannot sign in.
	Issuer *Issuer
}

// ErrOutdatedProxy is no fault of the caller's. The proxy's connections outlast its certificate, and the CA.
var ErrOutdatedProxy = status.Error(codes.Unavailable, "the proxy's certificate has expired, or is not from the registry's CA: try again")

// Identify fails if the request has an ID token that does not hold. One that holds is the identity, whatever key is used.
func (a Authenticator) Identify(request *http.Request) (Identity, error) {
	if header := request.Header.Get("Authorization"); header != "" {
		scheme, token, _ := strings.Cut(header, " ")
		if a.Issuer == nil || !strings.EqualFold(scheme, "Bearer") {
			return Identity{}, status.Error(codes.Unauthenticated, "the authorization is not a bearer token, or this registry has no OIDC issuer")
		}
		return a.Issuer.verify(request.Context(), strings.TrimSpace(token))
	}
	chain := request.TLS.PeerCertificates
	if a.IsProxy(chain) {
		chain = forwarded(request.Header.Values("X-Forwarded-Client-Cert"))
	} else if claims(chain, a.ProxyName) {
		return Identity{}, ErrOutdatedProxy
	}
	if a.certifies(chain, a.ControllerName) {
		return Identity{Controller: true}, nil
	}
	return Identity{Key: keys.Certified(chain)}, nil
}

// IsProxy says whether a connection's certificates are the proxy's, and still hold.
func (a Authenticator) IsProxy(chain []*x509.Certificate) bool {
	return a.certifies(chain, a.ProxyName)
}

func claims(chain []*x509.Certificate, name string) bool {
	return name != "" && len(chain) > 0 && slices.Contains(chain[0].DNSNames, name)
}

// certifies says whether the domain's CA gave exactly this name to a client.
func (a Authenticator) certifies(chain []*x509.Certificate, name string) bool {
	if !claims(chain, name) {
		return false
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(x509.VerifyOptions{
		Roots: a.CA(), Intermediates: intermediates, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return err == nil
}

// Envoy writes these fields first. Those after them hold text that the client chose, and are never searched.
var forwardedPattern = regexp.MustCompile(`^(?:By=[^;,"]*;)*Hash=([0-9a-f]{64});Cert="([^"]*)"`)

func forwarded(headers []string) []*x509.Certificate {
	if len(headers) != 1 {
		return nil
	}
	fields := forwardedPattern.FindStringSubmatch(headers[0])
	if fields == nil {
		return nil
	}
	text, _ := url.PathUnescape(fields[2])
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if hash := sha256.Sum256(block.Bytes); err != nil || hex.EncodeToString(hash[:]) != fields[1] {
		return nil
	}
	return []*x509.Certificate{certificate}
}
