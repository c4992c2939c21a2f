//go:build e2e

package kind

// The drill's upgrade of one party after another, to a filter with another measurement.

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ixward/images"
)

const (
	// A simulated enclave's measurement is a text in its program. An optimised build may keep its halves apart.
	measurementStart    = "a simulated ixwa"
	firstEnd, nextEnd   = "rd enclave (1.0)", "rd enclave (2.0)"
	measurementsAllowed = "filter: {attestation: {measurements: [%s]}}"
)

func measurement(end string) string { return fmt.Sprintf("'%x'", measurementStart+end) }

func publishNextFilter(t *testing.T) {
	const name = "ixward-filter"
	program, err := os.ReadFile("bin/" + name)
	must(t, err)
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, name), bytes.ReplaceAll(program, []byte(firstEnd), []byte(nextEnd)), 0o755))
	file := filepath.Join(folder, "image.tar")
	must(t, images.Describe(name, folder, "localhost", nextTag).Write(file))
	must(t, load(file))
}

func (s *suite) trustBothEnclaves(t *testing.T) {
	publishNextFilter(t)
	publishNextTag(t, "registry", "route-server", "operator", "placement", "splitbox", "agent", "surelink")
	configure(t, victim, "trust", fmt.Sprintf(measurementsAllowed, measurement(firstEnd)+", "+measurement(nextEnd)))
	s.restarts[victim]++
}

func (d domain) upgradeAll(t *testing.T) {
	// The new filter starts before the old one stops.
	addResource(t, worker, peeringPort, "1")
	configure(t, d, "tag", "image: {tag: "+nextTag+"}")
	awaitNextTag(t, d)
}

func (s *suite) upgradeMember(t *testing.T, m member) {
	if m == victim {
		// Its audits go on only if the filter really has the new measurement.
		write(t, m.file("added/trust.yaml"), fmt.Sprintf(measurementsAllowed, measurement(nextEnd)))
	}
	configure(t, m, "tag", "image: {tag: "+nextTag+"}")
	s.restarts[m]++
	awaitNextTag(t, m)
}

func awaitNextTag(t *testing.T, r release) {
	eventually(t, "every pod to be replaced", func() error {
		used := insist(t, kubectl(r.name(), "get", "pods", "--output=jsonpath={.items[*].spec.containers[*].image}")...)
		if strings.Contains(used, ":"+firstTag) {
			return fmt.Errorf("the images are %s", used)
		}
		return nil
	})
}
