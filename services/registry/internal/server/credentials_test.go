package server_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"google.golang.org/grpc/metadata"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/link"
)

type key struct {
	directory.Signer
	secret ed25519.PrivateKey
}

func newKey() key {
	_, secret, err := ed25519.GenerateKey(nil)
	check(err)
	return key{directory.NewSigner(secret), secret}
}

func (k key) certificate() tls.Certificate { return must(link.SelfSigned(k.Signer)) }

func (k key) rotationTo(next key) *pb.RotateKeyRequest {
	message := slices.Concat([]byte("ixward rotation 1\x00"), k.Public[:], next.Public[:])
	return &pb.RotateKeyRequest{NewKey: next.Public[:], Proof: ed25519.Sign(next.secret, message)}
}

func writePEM(path, label string, der []byte) {
	check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}), 0o600))
}

func writeKey(path string, secret any) {
	writePEM(path, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(secret)))
}

// issue makes a CA if there is no parent.
func issue(parent *tls.Certificate, name string) tls.Certificate {
	secret := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: parent == nil, BasicConstraintsValid: true,
	}
	if parent == nil {
		parent = &tls.Certificate{Leaf: template, PrivateKey: secret}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, parent.Leaf, secret.Public(), parent.PrivateKey))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: secret, Leaf: must(x509.ParseCertificate(der))}
}

// forwardedHeader is as Envoy writes it.
func forwardedHeader(certificate tls.Certificate) string {
	der := certificate.Certificate[0]
	return fmt.Sprintf(`Hash=%x;Cert="%s"`, sha256.Sum256(der), url.PathEscape(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))))
}

func withHeader(ctx context.Context, name, value string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, name, value)
}

// issuer is an OIDC provider's discovery document and keys, over HTTPS.
type issuer struct {
	*httptest.Server
	key *ecdsa.PrivateKey
}

func newIssuer(t testing.TB) issuer {
	mux := http.NewServeMux()
	made := issuer{httptest.NewTLSServer(mux), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	t.Cleanup(made.Close)
	for path, document := range map[string]any{
		"/.well-known/openid-configuration": map[string]any{
			"issuer": made.URL, "jwks_uri": made.URL + "/keys", "id_token_signing_alg_values_supported": []string{"ES256"},
		},
		"/keys": jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: made.key.Public(), Algorithm: "ES256", Use: "sig"}}},
	} {
		mux.HandleFunc(path, func(writer http.ResponseWriter, _ *http.Request) { check(json.NewEncoder(writer).Encode(document)) })
	}
	return made
}

// signIn adds an ID token, with any claims changed.
func (i issuer) signIn(ctx context.Context, email string, changed map[string]any) context.Context {
	claims := map[string]any{"iss": i.URL, "aud": "ixward", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "email": email, "email_verified": true}
	maps.Copy(claims, changed)
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key}, nil))
	return withHeader(ctx, "authorization", "Bearer "+must(must(signer.Sign(must(json.Marshal(claims)))).CompactSerialize()))
}
