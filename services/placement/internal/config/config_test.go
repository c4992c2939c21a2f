package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/placement/internal/config"
)

const least = `key: placement.key
registry: {endpoint: "registry.example:443"}
`

func load(t *testing.T, text string) (config.Config, error) {
	path := filepath.Join(t.TempDir(), "placement.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return config.Load(path)
}

func TestAFileSavedOnWindowsHasTheDefaults(t *testing.T) {
	c, err := load(t, "\ufeff"+strings.ReplaceAll(least, "\n", "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{":7444", "registry.example:443"}, []string{c.Listen, c.Registry.Endpoint})
	assert.Equal(t, c.State+".key", c.Key)
}

func TestMistakesAreNamed(t *testing.T) {
	for text, message := range map[string]string{
		"":                                    "key is missing",
		strings.Replace(least, ":443", "", 1): "a host and a port",
		least + "alfa: 1":                     "field alfa not found",
		least + "alpha: 0":                    "alpha is 0",
		least + "quota: {rules: 1}":           "field quota not found",
		least + "state: ''":                   "state must name",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, message)
	}
}
