package front

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	_ "embed"
	"html/template"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oauth2-proxy/mockoidc"
)

//go:embed choose.html
var chooseText string

var choose = template.Must(template.New("choose").Parse(chooseText))

// Provider is mockoidc with one public client, the portal, and a page on which to pick a user.
type Provider struct {
	role, portal string
	users        []string
	// The library's sessions are not safe for concurrent use.
	mutex sync.Mutex
	oidc  *mockoidc.MockOIDC
}

// named gives the library the host that it puts in the issuer's name.
type named struct{ net.Listener }

func (n named) Addr() net.Addr { return n }
func (named) Network() string  { return "tcp" }
func (n named) String() string {
	return strings.Replace(n.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
}

func startProvider(ctx context.Context, o Options, certificate tls.Certificate) (*Provider, error) {
	// The library's default key is public.
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	p := &Provider{role: o.Role, portal: origin(o.Portal), users: o.Users}
	if p.oidc, err = mockoidc.NewServer(key); err != nil {
		return nil, err
	}
	p.oidc.ClientID, p.oidc.CodeChallengeMethodsSupported, p.oidc.RefreshTTL = "ixward-"+o.Role, []string{
		"S256",
	}, 24*time.Hour
	if err := p.oidc.AddMiddleware(p.guard); err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13}
	listener, err := tls.Listen("tcp", o.Issuer.String(), config)
	if err != nil {
		return nil, err
	}
	if err := p.oidc.Start(named{listener}, config); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = p.oidc.Server.Close() })
	return p, nil
}

func (p *Provider) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if err := request.ParseForm(); err != nil {
			http.Error(writer, err.Error(), http.StatusBadRequest)
			return
		}
		p.mutex.Lock()
		defer p.mutex.Unlock()
		writer.Header().Set("Access-Control-Allow-Origin", p.portal)
		// The library knows only confidential clients. PKCE, which it checks, stands in for the secret.
		request.Form.Set("client_secret", p.oidc.ClientSecret)
		switch email := request.PostForm.Get("user"); {
		case request.URL.Path != mockoidc.AuthorizationEndpoint:
			next.ServeHTTP(writer, request)
		case request.Form.Get("redirect_uri") != p.portal+"/callback" || request.Form.Get("code_challenge") == "":
			http.Error(writer, "To sign in, begin at "+p.portal, http.StatusBadRequest)
		case !slices.Contains(p.users, email):
			_ = choose.Execute(
				writer,
				map[string]any{"Role": p.role, "Users": p.users},
			) // It fails only if the browser has left.
		default:
			p.oidc.UserQueue = &mockoidc.UserQueue{Queue: []mockoidc.User{user(email)}}
			next.ServeHTTP(writer, request)
		}
	})
}

func user(email string) mockoidc.User {
	return &mockoidc.MockUser{Subject: email, Email: email, EmailVerified: true}
}

// Token is an ID token, as a sign-in would give.
func (p *Provider) Token(email string) (string, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	session, err := p.oidc.SessionStore.NewSession("openid email", "", user(email), "", "")
	if err != nil {
		return "", err
	}
	return session.IDToken(p.oidc.Config(), p.oidc.Keypair, time.Now())
}
