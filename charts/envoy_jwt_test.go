package charts

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"ixward/charts/charttest"
)

const issuer = "https://id.example"

func TestEnvoyChecksTokens(t *testing.T) {
	key, stranger := rsaKey(t), rsaKey(t)
	keys := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), Algorithm: "RS256"}}})
	}))
	certificate := selfSigned(t, key, "localhost")
	keys.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	keys.StartTLS()
	defer keys.Close()
	e := startEnvoy(t,
		"--set", "oidc.issuer="+issuer,
		"--set", "oidc.jwksURI="+strings.Replace(keys.URL, "127.0.0.1", "localhost", 1)+"/keys",
		"--set-literal", "oidc.ca="+toPEM("CERTIFICATE", certificate.Leaf.Raw))
	person := e.dial(t, "127.0.0.1", e.clientTLS())

	const audience = "registry.exchange.example"
	good := token(t, key, issuer, audience, time.Hour)
	charttest.Eventually(t, func(c *assert.CollectT) {
		told, err := call(t.Context(), person, "authorization", good)
		require.NoError(c, err)
		assert.Equal(c, []string{good}, told["token"])
	})

	agent := e.dial(t, "127.0.0.1", e.clientTLS(machine(t)))
	for fault, bad := range map[string]string{
		"another key":      token(t, stranger, issuer, audience, time.Hour),
		"another issuer":   token(t, key, "https://other.example", audience, time.Hour),
		"another audience": token(t, key, issuer, "registry.partner.example", time.Hour),
		"expired":          token(t, key, issuer, audience, -time.Hour),
		"not a token":      "Bearer nonsense",
	} {
		_, err := call(t.Context(), person, "authorization", bad, identityHeader, "Hash=00")
		assert.Contains(t, []codes.Code{codes.Unauthenticated, codes.PermissionDenied}, status.Code(err), fault)
		_, err = call(t.Context(), agent, "authorization", bad)
		assert.NoError(t, err, "the registry decides on a call with a certificate")
	}

	_, err := call(t.Context(), person)
	assert.NoError(t, err, "the registry decides on a call with no token")
}

func TestEnvoyServesMachinesWhileTheIssuerIsSilent(t *testing.T) {
	silent := "https://" + charttest.Listen(t).Addr().String()
	ca := toPEM("CERTIFICATE", machine(t).Leaf.Raw)
	e := startEnvoy(t, "--set", "oidc.issuer="+issuer+",oidc.jwksURI="+silent, "--set-literal", "oidc.ca="+ca)
	_, err := call(t.Context(), e.dial(t, "127.0.0.1", e.clientTLS(machine(t))))
	assert.NoError(t, err)
}

func rsaKey(t *testing.T) *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key
}

func token(t *testing.T, key *rsa.PrivateKey, issuer, audience string, life time.Duration) string {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	require.NoError(t, err)
	claims := jwt.Claims{Issuer: issuer, Audience: jwt.Audience{audience}, Expiry: jwt.NewNumericDate(time.Now().Add(life))}
	text, err := jwt.Signed(signer).Claims(claims).Serialize()
	require.NoError(t, err)
	return "Bearer " + text
}
