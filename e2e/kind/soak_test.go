//go:build e2e

package kind

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

var soakTime = flag.Duration("soak", 0, "how long the drill keeps up its load at the end")

type usage struct{ kibibytes, descriptors int }

// soak fails if a process ends, or if it grows after the first third, in which pools and histories fill.
func soak(t *testing.T) {
	samples := []map[string]usage{measureProcesses(t)}
	for range 3 {
		time.Sleep(*soakTime / 3)
		samples = append(samples, measureProcesses(t))
	}
	for _, process := range slices.Sorted(maps.Keys(samples[1])) {
		warm := samples[1][process]
		last, runs := samples[3][process]
		t.Logf("%-60s KiB and descriptors: %v %v %v %v", process, samples[0][process], warm, samples[2][process], last)
		if !runs || last.kibibytes > warm.kibibytes*11/10+2048 || last.descriptors > warm.descriptors+8 {
			t.Errorf("%s has grown or ended", process)
		}
	}
}

// measureProcesses counts only anonymous memory, since a program's own pages come and go with the machine's cache.
func measureProcesses(t *testing.T) map[string]usage {
	const script = `for id in $(pgrep '^ixward-'); do
  echo "$(cat /proc/$id/comm)/$id $(sed -n 's/^RssAnon:\s*\([0-9]*\).*/\1/p' /proc/$id/status) $(ls /proc/$id/fd | wc -l)"
done`
	found := map[string]usage{}
	for _, node := range nodes {
		for line := range strings.Lines(inside(node).run(t, "sh", "-c", script)) {
			var name string
			var used usage
			_, err := fmt.Sscan(line, &name, &used.kibibytes, &used.descriptors)
			must(t, err)
			found[name+" on "+node] = used
		}
	}
	if len(found) == 0 {
		t.Fatal("no process was found")
	}
	return found
}
