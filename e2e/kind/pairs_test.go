//go:build e2e

package kind

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const secondPod = "ixward-route-server-pair-1-0"

// scale has both operators ask for a number of pairs, and waits until the directory has them and they serve.
func scale(t *testing.T, pairs int) {
	write(t, pairsFile, fmt.Sprintf("routeServer: {pairs: %d}\n", pairs))
	together(t, inBoth(func(d domain) []string { return d.helm("upgrade") })...)
	for _, d := range domains {
		d.await(t, "Registered", "Serving")
	}
}

func (s *suite) addPair(t *testing.T) {
	before := slices.Concat(exchange.pods(t, "envoy", "route-server"), partner.pods(t, "envoy", "route-server"))
	scale(t, 2)
	after := slices.Concat(exchange.pods(t, "envoy", "route-server"), partner.pods(t, "envoy", "route-server"))
	if slices.ContainsFunc(before, func(pod string) bool { return !slices.Contains(after, pod) }) {
		t.Error("scaling replaced a pod")
	}
	for _, d := range domains {
		if node := d.pod(t, routeServerPod, ".spec.nodeName"); node == d.pod(t, secondPod, ".spec.nodeName") {
			t.Errorf("both of the %s's servers are on %s", d, node)
		}
	}
	s.confirmAllWell(t)
}

// Server A of pair 0 gets SIGKILL, and no node takes its successor. Pair 1 must carry new routes alone.
func (s *suite) losePair(t *testing.T) {
	exchange.awaitEviction(t, secondPod, true)
	run(t, append([]string{"kubectl", "cordon"}, nodes...)...)
	exchange.kill(t, routeServerPod)
	run(t, exchange.kubectl("delete", "pod", routeServerPod)...)
	for _, d := range domains {
		insist(t, d.kubectl("wait", routeServer, `--for=jsonpath={.status.conditions[?(@.type=="Serving")].reason}=Degraded`)...)
		d.awaitEviction(t, secondPod, false)
	}
	s.exchangeNewRoutes(t)

	run(t, append([]string{"kubectl", "uncordon"}, nodes...)...)
	for _, d := range domains {
		d.await(t, "Serving")
	}
	s.confirmAllWell(t)
}

// awaitEviction waits until a drain would be let to take a pod, or until its budget would refuse.
func (d domain) awaitEviction(t *testing.T, pod string, allowed bool) {
	t.Helper()
	eviction := fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod)
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/eviction?dryRun=All", d, pod)
	eventually(t, "the verdict on evicting "+pod, func() error {
		_, err := try(eviction, "kubectl", "create", "--raw", path, "--filename=-")
		switch {
		case allowed:
			return err
		case err == nil:
			return errors.New("it is allowed")
		case strings.Contains(err.Error(), "disruption budget"):
			return nil
		}
		return err
	})
}

// The steps that follow this one run during the hand-over.
func (s *suite) removePair(t *testing.T) {
	scale(t, 1)
	s.confirmAllWell(t)
}

// Only the partner's namespace is still the one that had two pairs.
func (s *suite) finishHandOver(t *testing.T) {
	insist(t, partner.kubectl("wait", "pod", secondPod, "--for=delete")...)
	s.confirmAllWell(t)
}
