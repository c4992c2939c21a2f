//go:build e2e

package kind

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	splitBox = "splitbox/ixward-splitbox"
	// The guarded member has the firewall, and the sender's traffic goes through it.
	guarded, sender          member = 3, 1
	guardedNetwork                  = "198.18.254"
	guardedPrefix                   = guardedNetwork + ".0/24"
	entryAddress                    = "203.0.113.210"
	allowedPort, blockedPort        = 443, 23
)

// The pods of the first have networks of their own, so only affinity keeps them apart. With no Multus, they get no port.
const attached, onNodes = "attachment: peering-lan", "hostNetwork: true"

// setHosts gives a domain some entries or processors.
func (d domain) setHosts(t *testing.T, count int, port string, shareNodes bool) {
	first := map[domain]int{exchange: 210, partner: 220}[d]
	var slots []string
	for number := range count {
		slots = append(slots, fmt.Sprintf("{number: %d, addresses: [203.0.113.%d]}", number, first+number))
	}
	// The label keeps them off the node that a filter's step makes up.
	configure(t, d, "splitbox", fmt.Sprintf(`
splitBox:
  slots: [%s]
  port: {interface: %s, %s}
  shareNodesWithOtherRole: %t
  resources: {requests: {cpu: 20m}}
  scheduling: {nodeSelector: {kubernetes.io/os: linux}}
`, strings.Join(slots, ", "), d, port, shareNodes))
}

func (d domain) awaitHosts(t *testing.T, field, text string) string {
	t.Helper()
	return awaitStatus(t, d.name(), splitBox, field, text)
}

// awaitProcessorsApart waits until each node has one.
func awaitProcessorsApart(t *testing.T) {
	t.Helper()
	eventually(t, "a processor on each node", func() error {
		used := strings.Fields(partner.awaitHosts(t, "slots[*].node", ""))
		slices.Sort(used)
		return expect("the list of their nodes", fmt.Sprint(used), fmt.Sprint(nodes))
	})
}

func (s *suite) startSplitBox(t *testing.T) {
	s.routes = append(s.routes, route{prefix: guardedPrefix, from: guarded, denied: members[1]})
	s.converge(t)
	placeSplitBox(t)
	s.server = s.guard(t)
	inContainer(t, sender.router(), "ip", "route", "replace", guardedPrefix, "via", entryAddress)
}

func (s *suite) runSplitBox(t *testing.T) {
	s.startSplitBox(t)
	expectArrivals := func(allowed, blocked int) {
		t.Helper()
		// Each blocked packet has an allowed one behind it, so none is still on its way at the end.
		send(t, inside(sender.router()), guardedNetwork+".2", burst, blockedPort, allowedPort)
		eventually(t, "the packets that the rules pass, and no others", func() error {
			return expect("the count of each kind", fmt.Sprint(arrivals(t, s.server)), fmt.Sprint([]int{allowed, blocked}))
		})
	}
	expectArrivals(burst, 0)
	status := firewallStatus(t)
	if status.Drops.Rule != burst || status.Packets.Direct != 0 || len(status.Processors) != 2 {
		t.Fatalf("the blocked packets did not come through two processors to be dropped: %+v", status)
	}

	// New rules need no new pod.
	pod := kubectl(guarded.name(), "get", "pod", agentPod, "--output=jsonpath={.metadata.uid} {.status.containerStatuses[*].restartCount}")
	before := insist(t, pod...)
	configure(t, guarded, "rules", `splitBox: {rules: "rules: [{protocol: tcp, action: drop}]"}`)
	refreshFiles(t, guarded)
	eventually(t, "the new rules", func() error {
		if now := firewallStatus(t); now.State != "serving" || now.Epoch == status.Epoch {
			return fmt.Errorf("the status is %+v", now)
		}
		return nil
	})
	expectArrivals(2*burst, burst)
	must(t, expect("the pod", insist(t, pod...), before))

	run(t, guarded.ixward("splitbox", "stop")...)
	s.converge(t)
	for _, d := range domains {
		configure(t, d, "splitbox", "")
	}
}

// Each role lands only where it may, and until then the status says why not.
func placeSplitBox(t *testing.T) {
	why := condition("Scheduled", "message")
	for _, d := range domains {
		d.admitPackets(t)
	}
	partner.setHosts(t, 3, attached, true)
	partner.awaitHosts(t, why, "a processor needs a node with no other processor")
	awaitProcessorsApart(t)
	exchange.setHosts(t, 1, attached, false)
	exchange.awaitHosts(t, why, "an entry needs a node with no processor")

	for _, node := range nodes {
		for _, d := range domains {
			joinLAN(t, node, d.name())
		}
	}
	// Two nodes are too few to keep the roles apart as well.
	exchange.setHosts(t, 1, onNodes, true)
	partner.setHosts(t, 2, onNodes, true)
}

// guard puts the client between the member's router and a server, and returns the server once traffic is steered.
func (s *suite) guard(t *testing.T) host {
	inContainer(t, guarded.router(), "ip", "address", "add", "198.18.255.1/30", "dev", "eth0")
	joinLAN(t, guarded.node(), "outside")
	server := addHost(t, guarded.node(), "inside", guardedNetwork)
	inContainer(t, guarded.node(), "sh", "-c", "echo 0 >/proc/sys/net/ipv4/conf/inside/forwarding")
	countArrivals(t, server, "eth0", allowedPort, blockedPort)

	write(t, guarded.file("added/rules.yaml"), fmt.Sprintf(
		`splitBox: {rules: "rules: [{protocol: udp, destination-port: %d, action: drop}, {name: %s, source: %s, action: drop}]"}`,
		blockedPort, plantedName, plantedSource))
	configure(t, guarded, "splitbox", fmt.Sprintf(`
splitBox:
  prefixes: [%s]
  outside: {interface: outside, addresses: [198.18.255.2/30], gateways: [198.18.255.1]}
  inside: {interface: inside, addresses: [%s.1/24]}
  resources: {requests: {cpu: 20m, memory: 64Mi}}
`, guardedPrefix, guardedNetwork))
	s.restarts[guarded]++

	for _, d := range domains {
		d.awaitHosts(t, condition("Available", "reason"), "Serving")
		d.awaitHosts(t, condition("Registered", "reason"), "Listed")
	}
	awaitProcessorsApart(t)
	// A drain would drop the member's traffic.
	exchange.awaitEviction(t, "ixward-splitbox-slot-0-0", false)
	partner.awaitEviction(t, "ixward-splitbox-slot-0-0", false)
	eventually(t, "the client to serve", func() error {
		status := firewallStatus(t)
		return expect("with the problem "+status.Problem+", its state", status.State, "serving")
	})
	eventually(t, "the sender to be steered", func() error { return expect("its next hop", sender.nextHop(t, guardedPrefix), entryAddress) })
	return server
}

type firewall struct {
	State, Problem, Epoch string
	Processors            []string
	Packets               struct{ Direct int }
	Drops                 struct{ Rule int }
}

func firewallStatus(t *testing.T) firewall {
	return decode[firewall](t, insist(t, guarded.ixward("splitbox", "status", "--output=json")...))
}
