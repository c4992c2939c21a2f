//go:build e2e

package kind

import (
	"fmt"
	"strings"
	"testing"
)

// The ends of the link are on different nodes.
const near, far member = 1, 2

const linkedPort = 9000

// The two networks that lead from one end to the other, by label.
var transits = map[string]string{"east": "192.0.2.", "west": "198.51.100."}

// site is the /24 behind a member's tunnel.
func (m member) site() string { return fmt.Sprint("198.18.", m.block()+62) }

func (m member) endpoint(network string) string { return fmt.Sprint(transits[network], int(m)) }

// setLinks gives a member's release a tunnel, and its consent to links with some peers.
func (m member) setLinks(t *testing.T, peers ...member) {
	var links []string
	for _, peer := range peers {
		links = append(links, fmt.Sprintf("{peer: {asn: AS%d}}", peer.asn()))
	}
	configure(t, m, "surelink", fmt.Sprintf(`
surelink:
  endpoints: [{network: east, address: %s}, {network: west, address: %s}]
  links: [%s]
  guardedAtBoot: true
  settings: {threads: 1}
  resources: {requests: {cpu: 20m}}
`, m.endpoint("east"), m.endpoint("west"), strings.Join(links, ", ")))
}

// guard gives a member's node the table that docs/packet-services.md asks for.
func (m member) guard(t *testing.T, peer member) {
	inContainer(t, m.node(), "nft", fmt.Sprintf(`table inet surelink-guard { chain forward { type filter hook forward priority filter
ip daddr %[1]s.0/24 oifname != "surelink0" counter drop; ip saddr %[1]s.0/24 iifname != "surelink0" counter drop; }; }`, peer.site()))
}

func linkTo(peer member) string { return fmt.Sprint("surelink/port1-as", peer.asn()) }

// awaitRouting waits until a member's node sends a peer's traffic into the tunnel, or until it no longer does.
func (m member) awaitRouting(t *testing.T, peer member, tunnelled bool) {
	t.Helper()
	eventually(t, "the node's routes", func() error {
		routes := inside(m.node()).run(t, "ip", "-4", "route", "show", "table", "all")
		if strings.Contains(routes, fmt.Sprintf("198.18.%d.0/18", peer.block())) != tunnelled {
			return fmt.Errorf("they are\n%s", routes)
		}
		return nil
	})
}

func awaitLink(t *testing.T, field, text string) string {
	t.Helper()
	return awaitStatus(t, near.name(), linkTo(far), field, text)
}

// A link comes up once both have consented.
func (s *suite) startLink(t *testing.T) {
	s.sites = map[member]host{}
	for _, m := range []member{near, far} {
		for network := range transits {
			inContainer(t, m.node(), "ip", "address", "add", m.endpoint(network)+"/28", "dev", "eth0")
		}
		s.sites[m] = addHost(t, m.node(), "site", m.site())
		inContainer(t, m.node(), "ip", "address", "add", m.site()+".1/24", "dev", "site")
	}
	near.guard(t, far)
	far.guard(t, near)
	countArrivals(t, s.sites[far], "eth0", linkedPort)

	far.setLinks(t)
	near.setLinks(t, far)
	awaitLink(t, condition("Established", "reason"), "Waiting")
	near.awaitRouting(t, far, true)
	far.setLinks(t, near)
	awaitLink(t, condition("Established", "status"), "True")
	awaitStatus(t, far.name(), linkTo(near), condition("Established", "status"), "True")
}

// It carries traffic, and shows each path's health.
func (s *suite) linkMembers(t *testing.T) {
	s.startLink(t)
	// An idle path is not judged.
	sendUntil := func(what, field, want string) {
		t.Helper()
		eventually(t, what, func() error {
			send(t, s.sites[near], far.site()+".2", 500, linkedPort)
			return expect(field, awaitLink(t, field, ""), want)
		})
	}
	sendUntil("both paths to be healthy", "paths[*].health", "Healthy Healthy")
	awaitLink(t, condition("Healthy", "status"), "True")
	awaitLink(t, `paths[?(@.name=="east")].roundTrip.value`, "ms")
	if arrived := arrivals(t, s.sites[far])[0]; arrived < 1000 {
		t.Fatalf("only %d packets came through the link", arrived)
	}

	inContainer(t, far.node(), "nft", "table ip hostile { chain path { type filter hook prerouting priority raw; ip saddr "+
		near.endpoint("west")+" numgen inc mod 5 0 drop; }; }")
	sendUntil("the lossy path to be left", "paths[*].health", "Healthy Bad")
	awaitLink(t, condition("Healthy", "message"), "west is in alarm: loss (forward)")

	near.setLinks(t)
	near.awaitRouting(t, far, false)
	awaitStatus(t, far.name(), linkTo(near), condition("Established", "reason"), "Waiting")
	far.awaitRouting(t, near, true)
}

// A link's routes outlive its tunnel, so an uninstall must take it down first.
func uninstallLinked(t *testing.T) {
	run(t, "helm", "uninstall", "port1", "--namespace", far.name(), "--timeout", patience.String())
	far.awaitRouting(t, near, false)
	must(t, expect("the list of links", insist(t, kubectl(far.name(), "get", "surelinks", "--output=name")...), ""))
}
