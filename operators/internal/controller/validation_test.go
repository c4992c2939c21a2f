package controller

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/operators/api/v1alpha1"
)

func validates(d *domain) {
	server := d.chartsServer()
	d.create(server)
	for spec, reason := range map[string]string{
		`{"side": "B"}`: "side cannot change",
		`{"partner": {"rootKey": "` + server.Spec.Exchange.RootKey + `"}}`: "different root keys",
		`{"partner": {"rootKey": "root.key"}}`:                             "must be a public key",
		`{"partner": {"registry": "registry.exchange.example:443"}}`:       "their own registry",
		`{"partner": {"ca": "ca.crt"}}`:                                    "must be a certificate",
		`{"endpoint": "192.0.2.1:443"}`:                                    "must be a DNS name",
		`{"endpoint": "[2001:db8::1]:443"}`:                                "must be a DNS name",
		`{"endpoint": "rs.example"}`:                                       "must be a DNS name",
		`{"endpoint": "rs.example:65536"}`:                                 "must be a DNS name",
		`{"endpoint": "registry.exchange.example:7179"}`:                   "a name that no registry has",
		`{"staleTime": "15"}`:                                              "must be a duration",
		`{"storage": null}`:                                                "storage cannot change",
		`{"storage": {"size": "2Gi"}}`:                                     "storage cannot change",
		`{"scheduling": {"extendedResources": {"cpu": 1}}}`:                "has a domain",
	} {
		assert.ErrorContains(d, d.patch(&v1alpha1.RouteServer{}, `{"spec": `+spec+`}`), reason, spec)
	}

	second := d.chartsServer()
	second.Name, second.Spec.Side = "second", v1alpha1.SideB
	assert.ErrorContains(d, d.cluster.Create(d.Context(), second), "a domain runs one route server")
}

func TestLoadConfigNamesTheMistake(t *testing.T) {
	path := filepath.Join(t.TempDir(), "operator.yaml")
	for text, reason := range map[string]string{
		"side: A\nnamespaces: ix": `unknown field "namespaces"`,
		"side: both":              "side must be A",
		"side: A":                 "namespace is required",
	} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := LoadConfig(path)
		assert.ErrorContains(t, err, reason)
	}
}
