// Package portal serves the portal's pages. They hold no data: that comes by the API, which judges every call.
package portal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
	"time"
)

const (
	index = "index.html"
	// The build puts a hash of the content in the name of each file here.
	assets = "assets/"

	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; connect-src 'self' "
)

var headers = map[string]string{
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	// An address may hold a search, or the code of a sign-in.
	"Referrer-Policy":        "no-referrer",
	"X-Content-Type-Options": "nosniff",
}

// Settings is /config.json, which anyone may read.
type Settings struct {
	Issuer   string `json:"issuer"`
	ClientID string `json:"clientId"`
	Name     string `json:"name"`
	Role     string `json:"role"`
	Registry string `json:"registry"`
}

// Portal is an http.Handler.
type Portal struct {
	files    fs.FS
	settings []byte
	origins  func(context.Context) []string
}

// New fails unless the folder has a build of the portal. origins gives those that a page must call to sign in.
func New(folder string, settings Settings, origins func(context.Context) []string) (*Portal, error) {
	files := os.DirFS(folder)
	if _, err := fs.Stat(files, index); err != nil {
		return nil, fmt.Errorf("portal.folder: %s has no build of the portal: %w", folder, err)
	}
	encoded, err := json.Marshal(settings)
	return &Portal{files, encoded, origins}, err
}

// Before answers browsers' requests for pages, and leaves the rest to the API.
func (p *Portal) Before(api http.Handler) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet || request.Method == http.MethodHead {
			p.serve(writer, request)
		} else {
			api.ServeHTTP(writer, request)
		}
	})
}

func (p *Portal) serve(writer http.ResponseWriter, request *http.Request) {
	header, name := writer.Header(), path.Clean("/" + request.URL.Path)[1:]
	for key, value := range headers {
		header.Set(key, value)
	}
	header.Set("Content-Security-Policy", strings.TrimSpace(policy))
	// A page's own address has no dot. A file that is missing must not be answered with the page.
	if name == index || !strings.Contains(name, ".") {
		name = index
		header.Set("Content-Security-Policy", policy+strings.Join(p.origins(request.Context()), " "))
	}
	content, err := p.settings, error(nil)
	if name != "config.json" {
		content, err = fs.ReadFile(p.files, name)
	}
	if err != nil {
		http.NotFound(writer, request)
		return
	}
	if strings.HasPrefix(name, assets) {
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	// With no time, since an image's files have the same one in every release.
	http.ServeContent(writer, request, name, time.Time{}, bytes.NewReader(content))
}
