package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheChartsHaveTheCurrentFiles(t *testing.T) {
	files, err := generate()
	require.NoError(t, err)
	for path, content := range files {
		committed, err := os.ReadFile(path)
		require.NoError(t, err, "run `make generate`")
		assert.True(t, string(content) == string(committed), "%s is out of date: run `make generate`", path)
	}
	for _, pattern := range []string{"../*/files/monitoring/*.json", "../ixward-member/templates/monitoring/*"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, path := range paths {
			assert.True(t, files[path] != nil, "%s is no longer generated: remove it", path)
		}
	}
}
