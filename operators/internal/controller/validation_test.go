package controller

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
)

func validates(d *domain) {
	server := d.chartsServer()
	d.create(server)
	for spec, reason := range map[string]string{
		`{"side": "B"}`: "side cannot change",
		`{"partner": {"rootKey": "` + string(server.Spec.Exchange.RootKey) + `"}}`: "different root keys",
		`{"partner": {"rootKey": "root.key"}}`:                                     "must be a public key",
		`{"partner": {"registry": "registry.exchange.example:443"}}`:               "their own registry",
		`{"partner": {"ca": "ca.crt"}}`:                                            "must be a certificate",
		`{"endpoint": "192.0.2.1:443"}`:                                            "must be a DNS name",
		`{"endpoint": "[2001:db8::1]:443"}`:                                        "must be a DNS name",
		`{"endpoint": "rs.example"}`:                                               "must be a DNS name",
		`{"endpoint": "rs.example:65536"}`:                                         "must be a DNS name",
		`{"endpoint": "registry.exchange.example:7179"}`:                           "a name that no registry has",
		`{"staleTime": "15"}`:                                                      "must be a duration",
		`{"pairs": 0}`:                                                             "greater than or equal to 1",
		`{"pairs": 17}`:                                                            "less than or equal to 16",
		`{"partner": {"registry": "pair-1.rs.exchange.example:443"}}`:              "may not be called pair-N",
		`{"maxBacklog": "15Mi"}`:                                                   "from 16Mi",
		`{"maxBacklog": 128}`:                                                      "from 16Mi",
		`{"filters": {"disabled": ["aspa"]}}`:                                      "supported values",
		`{"filters": {"ipv4Lengths": [24, 8]}}`:                                    "the shortest length and then",
		`{"filters": {"ipv6Lengths": [12, 129]}}`:                                  "at most 128",
		`{"rpki": {"caches": []}}`:                                                 "at least 1 items",
		`{"rpki": {"caches": ["rtr.example"]}}`:                                    "a host and a port",
		`{"rpki": {"caches": ["192.0.2.256:323"]}}`:                                "a host and a port",
		`{"rpki": {"caches": ["2001:db8::1:323"]}}`:                                "a host and a port",
		`{"rpki": {"caches": ["a:1"], "frozenAfter": "1s"}}`:                       "from 2s",
		`{"selection": {"period": "2h"}}`:                                          "to 1h",
		`{"selection": {"load": {"thresholdPercents": [15, 20, 30]}}}`:             "rising",
		`{"selection": {"load": {"feedKeys": ["feed.key"]}}}`:                      "must be a public key",
		`{"storage": null}`:                                                        "storage cannot change",
		`{"storage": {"size": "2Gi"}}`:                                             "storage cannot change",
		`{"scheduling": {"extendedResources": {"cpu": 1}}}`:                        "has a domain",
	} {
		assert.ErrorContains(d, d.patch(&v1alpha1.RouteServer{}, `{"spec": `+spec+`}`), reason, spec)
	}

	const withPassword = `{"spec": {"selection": {"load": {"prometheus": {"url": "http://a:b@c", "query": "up"}}}}}`
	assert.ErrorContains(d, d.patch(&v1alpha1.RouteServer{}, withPassword), "no password")
	const tooSeldom = `{"spec": {"selection": {"load": {"maxAge": "10s", "prometheus": {"url": "http://c", "query": "up"}}}}}`
	assert.ErrorContains(d, d.patch(&v1alpha1.RouteServer{}, tooSeldom), "below maxAge")
	require.NoError(d, d.patch(&v1alpha1.RouteServer{}, `{"spec": {"maxBacklog": 16777216}}`))

	require.NoError(d, d.cluster.Delete(d.Context(), server))
	d.objects = charttest.Example("exchange").Render(d.T, d.namespace, "-f", charttest.Path("charts/testdata/load.yaml"))
	withLoad := d.chartsServer()
	withLoad.Spec.Side = v1alpha1.SideB
	assert.ErrorContains(d, d.cluster.Create(d.Context(), withLoad), "is for side A")
	d.create(d.chartsServer())

	second := d.chartsServer()
	second.Name, second.Spec.Side = "second", v1alpha1.SideB
	assert.ErrorContains(d, d.cluster.Create(d.Context(), second), "a domain runs one side")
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
