package identity

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const originsPatience = 2 * time.Second

// originPattern takes nothing that has a meaning in a Content-Security-Policy.
var originPattern = regexp.MustCompile(`^https://[\w.:\[\]-]+`)

// Issuer verifies ID tokens. It is first asked when a token comes, so the registry starts without it.
type Issuer struct {
	URL, Audience string
	CA            func() *x509.CertPool
	Log           *slog.Logger

	verifier  atomic.Pointer[oidc.IDTokenVerifier]
	tokenURL  atomic.Pointer[string]
	discovery singleflight.Group
}

// RoundTrip trusts the CA as it is now. Requests are rare: discovery, and keys when a token names a new one.
func (i *Issuer) RoundTrip(request *http.Request) (*http.Response, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: i.CA()}, DisableKeepAlives: true}
	return transport.RoundTrip(request)
}

func (i *Issuer) discover(ctx context.Context) error {
	if i.verifier.Load() != nil {
		return nil
	}
	_, err, _ := i.discovery.Do("", func() (any, error) {
		ctx := oidc.ClientContext(context.WithoutCancel(ctx), &http.Client{Transport: i, Timeout: 10 * time.Second})
		provider, err := oidc.NewProvider(ctx, i.URL)
		if err != nil {
			i.Log.Warn("cannot reach the OIDC issuer, so people cannot sign in", "error", err)
			return nil, err
		}
		i.tokenURL.Store(new(provider.Endpoint().TokenURL))
		i.verifier.Store(provider.Verifier(&oidc.Config{ClientID: i.Audience}))
		return nil, nil
	})
	return err
}

// Origins is where a browser calls to sign in: the issuer, and its token endpoint if the issuer names that in time.
func (i *Issuer) Origins(ctx context.Context) (origins []string) {
	waiting, done := context.WithTimeout(ctx, originsPatience)
	go func() {
		defer done()
		_ = i.discover(ctx) // It logs the failure, and the page will report its own.
	}()
	<-waiting.Done()
	for _, address := range []*string{&i.URL, i.tokenURL.Load()} {
		if address != nil {
			origins = append(origins, originPattern.FindAllString(*address, 1)...)
		}
	}
	return slices.Compact(origins)
}

func (i *Issuer) verify(ctx context.Context, raw string) (Identity, error) {
	if i.discover(ctx) != nil {
		return Identity{}, status.Error(codes.Unavailable, "the registry cannot reach its OIDC issuer")
	}
	var claims struct {
		Email    string `json:"email"`
		Verified bool   `json:"email_verified"`
	}
	token, err := i.verifier.Load().Verify(ctx, raw)
	if err == nil {
		err = token.Claims(&claims)
	}
	if err != nil {
		return Identity{}, status.Errorf(codes.Unauthenticated, "the ID token is refused: %.200s", err)
	}
	email, ok := ParseEmail(claims.Email)
	if !ok || !claims.Verified {
		return Identity{}, status.Error(codes.Unauthenticated, "the ID token has no verified email address: ask for the scope email")
	}
	return Identity{Email: email, Expires: token.Expiry}, nil
}
