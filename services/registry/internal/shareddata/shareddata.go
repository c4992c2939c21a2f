// Package shareddata finds the public data files that tests read from beside the repository.
package shareddata

import (
	"os"
	"path/filepath"
	"testing"
)

// Read returns a file under ../shared/data. Without it the test is skipped, or fails if IXWARD_REQUIRE_DATA is set.
func Read(t testing.TB, name string) []byte {
	t.Helper()
	folder, _ := os.Getwd()
	for !exists(filepath.Join(folder, "go.mod")) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	data, err := os.ReadFile(filepath.Join(folder, "..", "shared", "data", name))
	if err != nil && os.Getenv("IXWARD_REQUIRE_DATA") == "" {
		t.Skipf("skipped: ../shared/data/%s is absent", name)
	} else if err != nil {
		t.Fatal(err)
	}
	return data
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
