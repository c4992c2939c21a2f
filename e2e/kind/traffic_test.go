//go:build e2e

package kind

// Hosts and packets for the steps that carry traffic.

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A host is the start of a command that runs in some network namespace.
type host []string

// inside is a node or a router.
func inside(container string) host { return host{engine(), "exec", container} }

func (h host) run(t *testing.T, command ...string) string {
	t.Helper()
	return run(t, slices.Concat(h, command)...)
}

// joinLAN gives a node a further interface on the routers' network. The node itself neither answers nor forwards there.
func joinLAN(t *testing.T, node, name string, options ...string) {
	inContainer(t, node, "sh", "-ec", fmt.Sprintf(`
ip link add %[1]s link eth0 %[2]s type macvlan mode bridge
echo 0 >/proc/sys/net/ipv4/conf/%[1]s/forwarding
ip link set %[1]s arp off addrgenmode none
ip link set %[1]s up`, name, strings.Join(options, " ")))
}

// addHost makes a host in a member's network, on a cable from a node's new interface of this name. The address is
// the second of a /24, whose first is its gateway.
func addHost(t *testing.T, node, name, network string) host {
	inContainer(t, node, "sh", "-ec", fmt.Sprintf(`
ip netns add %[1]s
ip link add %[1]s type veth peer name eth0 netns %[1]s
ip link set %[1]s addrgenmode none up`, name))
	added := append(inside(node), "nsenter", "--net=/run/netns/"+name)
	added.run(t, "sh", "-ec", fmt.Sprintf("ip address add %[1]s.2/24 dev eth0; ip link set eth0 up; ip route add default via %[1]s.1", network))
	return added
}

// send sends as many datagrams to each port, each of a flow of its own.
func send(t *testing.T, from host, address string, count int, ports ...int) {
	t.Helper()
	list := strings.Trim(fmt.Sprint(ports), "[]")
	from.run(t, "bash", "-c", fmt.Sprintf(`for i in {1..%d}; do for port in %s; do echo "$i" >/dev/udp/%s/$port; done; done`, count, list, address))
}

// countArrivals has a host count and drop the datagrams that come by an interface for some ports.
func countArrivals(t *testing.T, at host, device string, ports ...int) {
	var rules strings.Builder
	for _, port := range ports {
		fmt.Fprintf(&rules, "iifname %q udp dport %d counter drop; ", device, port)
	}
	at.run(t, "nft", "table ip arrivals { chain port { type filter hook prerouting priority raw; "+rules.String()+"}; }")
}

var counter = regexp.MustCompile(`counter packets (\d+)`)

// arrivals are the counts, in the order of the ports.
func arrivals(t *testing.T, at host) []int { return counters(t, at, "ip", "arrivals") }

func counters(t *testing.T, at host, family, table string) (counts []int) {
	for _, match := range counter.FindAllStringSubmatch(at.run(t, "nft", "list", "table", family, table), -1) {
		count, err := strconv.Atoi(match[1])
		must(t, err)
		counts = append(counts, count)
	}
	return counts
}

// findNextHop gives the one that the member's router has for a prefix, or nothing if it has no route.
func (m member) findNextHop(t *testing.T, prefix string) string {
	if match := learned.FindStringSubmatch(m.birdc(t, "show route "+prefix+" table master4")); match != nil {
		return match[3]
	}
	return ""
}

// nextHop is findNextHop for a route that must be there.
func (m member) nextHop(t *testing.T, prefix string) string {
	t.Helper()
	hop := m.findNextHop(t, prefix)
	if hop == "" {
		t.Fatalf("AS%d has lost the route to %s", m.asn(), prefix)
	}
	return hop
}
