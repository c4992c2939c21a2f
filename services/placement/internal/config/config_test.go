package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/config"
	"ixward/services/placement/internal/rounds"
)

const least = `key: placement.key
instance-keys: [jF+9pjwdvBUQgbKm/c11qfMv3zetUBI3MGkPecLYTe8=]
registry: {endpoint: "registry.example:443"}
`

func load(t *testing.T, text string) (config.Config, error) {
	path := filepath.Join(t.TempDir(), "placement.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return config.Load(path)
}

func TestQuotasOverrideOnlyWhatTheySet(t *testing.T) {
	text := least + "quota: {slices: 8}\nquotas:\n  AS64500: {rules: 0}\n  64501: {reserve-gbps: 40}\n"
	c, err := load(t, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, rounds.Quota{Slices: 8, Rules: 0, Reserve: 1.25e9}, c.QuotaOf(64500))
	assert.Equal(t, rounds.Quota{Slices: 8, Rules: 10_000, Reserve: 5e9}, c.QuotaOf(64501))
	assert.Equal(t, rounds.Quota{Slices: 8, Rules: 10_000, Reserve: 1.25e9}, c.QuotaOf(64502))
}

func TestMistakesAreNamed(t *testing.T) {
	for text, message := range map[string]string{
		"":                                            "key is missing",
		"key: a":                                      "instance-keys is missing",
		"instance-keys: [abc]":                        "not a public key",
		strings.Replace(least, ":443", "", 1):         "a host and a port",
		least + "alfa: 1":                             "field alfa not found",
		least + "alpha: 0":                            "alpha is 0",
		least + "quotas: {AS1: {rule: 1}}":            "field rule not found",
		least + "quota: {rules: -1}":                  "line 4",
		least + "quota: {reserve-gbps: .nan}":         "reserve-gbps is NaN",
		least + "quotas: {ASN1: {}}":                  `"ASN1" is not an AS number`,
		least + "quotas: {AS1: {reserve-gbps: -1}}":   "AS1: reserve-gbps is -1",
		least + "quotas: {AS1: {}, 1: {slices: 100}}": "AS1 is listed twice",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, message)
	}
}
