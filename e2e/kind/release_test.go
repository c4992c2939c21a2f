//go:build e2e

package kind

import (
	"path/filepath"
	"sync"
	"testing"
)

// A release is a domain's or a member's.
type release interface {
	name() string
	helm(verb string, flags ...string) []string
}

// turns has a lock for each release, since steps that run side by side may upgrade the same one.
var turns sync.Map

// configure replaces a release's values on one topic, and upgrades it. Those on other topics stay.
func configure(t *testing.T, r release, topic, values string) {
	t.Helper()
	turn, _ := turns.LoadOrStore(r.name(), &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	write(t, filepath.Join(desk, r.name(), "added", topic+".yaml"), values)
	run(t, r.helm("upgrade")...)
}

// refreshFiles changes each of a release's pods, which has the kubelet renew their files at once, and not within a minute.
func refreshFiles(t *testing.T, r release) {
	insist(t, kubectl(r.name(), "annotate", "pods", "--all", "--overwrite", "example.com/refreshed=yes")...)
}

// additions are Helm's flags for all that configure has given a release.
func additions(name string) (flags []string) {
	files, _ := filepath.Glob(filepath.Join(desk, name, "added", "*.yaml")) // The pattern is well formed.
	for _, file := range files {
		flags = append(flags, "-f", file)
	}
	return flags
}
