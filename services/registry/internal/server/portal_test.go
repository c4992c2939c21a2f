package server_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
	"google.golang.org/grpc/codes"

	"ixward/e2e/front"
	"ixward/e2e/ports"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/config"
)

const page = "<!doctype html><title>The portal</title>"

// withPortal puts the chart's Envoy and a provider before a registry.
func withPortal(t *testing.T) (*operator, *front.Front) {
	o := newPair(t).partner
	o.stop()
	// t.TempDir may be too long for a socket's path.
	folder := must(os.MkdirTemp("", "front"))
	t.Cleanup(func() { check(os.RemoveAll(folder)) })
	f := must(front.Start(t.Context(), front.Options{
		Role: "partner", Repository: "../../../..", Folder: folder, Users: []string{"noc@example.net"},
		Portal: ports.Reserve(t), Issuer: ports.Reserve(t), Monitoring: ports.Reserve(t),
		Registry: netip.MustParseAddrPort(o.config.Listen), RegistryCA: o.path("ca.crt"),
	}))
	t.Cleanup(func() { check(f.Wait()) })
	certificate := issue(&o.ca, "ixward-registry")
	writePEM(o.path("tls.crt"), "CERTIFICATE", certificate.Certificate[0])
	writeKey(o.path("tls.key"), certificate.PrivateKey)
	check(os.MkdirAll(o.path("portal/assets"), 0o700))
	files := map[string]string{"index.html": page, "assets/main-1.js": strings.Repeat("void 0;", 100)}
	for name, content := range files {
		check(os.WriteFile(filepath.Join(o.path("portal"), name), []byte(content), 0o600))
	}
	o.config.OIDC = config.OIDC{Issuer: f.OIDC()["issuer"], Audience: f.OIDC()["audience"], CA: f.Certificate}
	o.config.Portal = config.Portal{
		Folder:   o.path("portal"),
		Name:     `<b>"West"`,
		Registry: "registry.partner.example:443",
	}
	o.start()
	return o, f
}

// signIn is the code flow with PKCE, and gives the ID token.
func signIn(t *testing.T, browser *front.Browser, origin, issuer, clientID string) string {
	client := oauth2.Config{
		ClientID:    clientID,
		RedirectURL: origin + "/callback",
		Scopes:      []string{"openid", "email"},
		Endpoint: oauth2.Endpoint{
			AuthURL:   issuer + "/authorize",
			TokenURL:  issuer + "/token",
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}
	verifier := oauth2.GenerateVerifier()
	address := client.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier))
	back, err := browser.PostForm(address, url.Values{"user": {"noc@example.net"}})
	require.NoError(t, err)
	defer back.Body.Close()
	require.Equal(t, page, string(must(io.ReadAll(back.Body))))
	ctx := context.WithValue(t.Context(), oauth2.HTTPClient, browser.Client)
	tokens := must(client.Exchange(ctx, back.Request.URL.Query().Get("code"), oauth2.VerifierOption(verifier)))
	return tokens.Extra("id_token").(string)
}

func TestThePortalBehindTheChartsEnvoy(t *testing.T) {
	o, f := withPortal(t)
	browser, ctx := must(f.Browser("")), t.Context()
	handshake := browser.Transport.(*http.Transport).TLSClientConfig
	handshake.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		t.Error("a browser was asked for a certificate")
		return &tls.Certificate{}, nil
	}
	get := func(path string) (http.Response, string) {
		response, err := browser.Get(f.URL + path)
		require.NoError(t, err)
		defer response.Body.Close()
		return *response, string(must(io.ReadAll(response.Body)))
	}
	const forGood, never = "public, max-age=31536000, immutable", "no-store"
	for path, want := range map[string][]any{
		"/":                     {200, "text/html", never, true},
		"/members/64500?q=1.2":  {200, "text/html", never, true},
		"/assets/main-1.js":     {200, "text/javascript", forGood, true},
		"/assets/main-0.js":     {404, "text/plain", never, false},
		"/config.json":          {200, "application/json", never, false},
		"/../root.key":          {404, "text/plain", never, false},
		"/assets/../../tls.key": {404, "text/plain", never, false},
	} {
		response, _ := get(path)
		kind, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
		assert.Equal(
			t,
			want,
			[]any{response.StatusCode, kind, response.Header.Get("Cache-Control"), response.Uncompressed},
			path,
		)
		assert.Contains(
			t,
			response.Header.Get("Content-Security-Policy"),
			"default-src 'none'; script-src 'self';",
			path,
		)
		assert.NotEmpty(t, response.Header.Get("Strict-Transport-Security"), path)
	}
	var settings map[string]string
	_, text := get("/config.json")
	check(json.Unmarshal([]byte(text), &settings))
	issuer := o.config.OIDC.Issuer
	assert.Equal(t, map[string]string{
		"issuer":   issuer,
		"clientId": "ixward-partner",
		"name":     `<b>"West"`,
		"role":     "partner",
		"registry": "registry.partner.example:443",
	}, settings)
	first, _ := get("/")
	assert.Regexp(
		t,
		fmt.Sprintf("connect-src 'self' %s$", strings.TrimSuffix(issuer, "/oidc")),
		first.Header.Get("Content-Security-Policy"),
	)

	client := pb.NewRegistryServiceClient(browser)
	for _, browser.Token = range []string{"", "nonsense"} {
		refused(t, errOf(client.WhoAmI(ctx, &pb.WhoAmIRequest{})), codes.Unauthenticated, "")
	}
	browser.Token = signIn(t, browser, f.URL, issuer, settings["clientId"])
	equal(
		t,
		"role",
		must(client.GetSplitboxHosts(ctx, &pb.GetSplitboxHostsRequest{})).Role,
		pb.SplitboxRole_SPLITBOX_ROLE_PROCESSOR,
	)
	// Larger than Envoy's buffer for a connection.
	equal(
		t,
		"previewed",
		must(client.ImportMembers(ctx, &pb.ImportMembersRequest{File: export(largeExchange), DryRun: true})).Members,
		largeExchange,
	)
	browser.Token = must(f.Token("stranger@example.net"))
	refused(
		t,
		errOf(client.ListPathHealth(ctx, &pb.ListPathHealthRequest{})),
		codes.PermissionDenied,
		"stranger@example.net may not",
	)
}
