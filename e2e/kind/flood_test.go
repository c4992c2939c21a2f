//go:build e2e

package kind

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	// The victim's agent is on the worker.
	victim, neighbour member = 1, 2
	// What the victim protects, and the host in it that is flooded.
	protected, target = "198.18.127.0/24", "198.18.127.1"
	// Each burst has this many packets for each of the two ports.
	burst                 = 100
	floodPort, wantedPort = 123, 443
)

// The victim trusts the policy that the fleet publishes, and has a flood dropped before its port.
func (s *suite) filterFlood(t *testing.T) {
	// The victim's port is an interface with its listed MAC, where its agent can tap it. What arrives is counted.
	joinLAN(t, worker, "port", "address", victim.mac())
	countArrivals(t, inside(worker), "port", floodPort, wantedPort)
	policy := awaitFleet(t, "simulatedPolicy", "test-root")
	configure(t, victim, "filter", "filter: {audit: {interface: port, period: 2s}, attestation: "+policy+"}")
	insist(t, kubectl(victim.name(), "wait", "pod", agentPod, "--for=jsonpath={.spec.securityContext.runAsUser}=0")...)
	s.restarts[victim]++
	for _, condition := range []string{"Registered", "Available"} {
		insist(t, exchange.kubectl("wait", fleet, "--for=condition="+condition)...)
	}
	insist(t, victim.check()...)

	s.routes = append(s.routes, route{prefix: protected, from: victim, denied: members[2]})
	s.converge(t)
	rules := fmt.Sprintf(`rules:
  - {destination: %[1]s, protocol: udp, destination-port: %[2]d, action: drop}
  - {destination: %[1]s, name: %[3]s, source: %[4]s, action: drop}
`, target, floodPort, plantedName, plantedSource)
	eventually(t, "the rules to be applied", func() error {
		command := []string{"exec", "--stdin", agentPod, "--", "ixward", "filter", "apply", "/dev/stdin", "--prefix", protected}
		_, err := try(rules, kubectl(victim.name(), command...)...)
		return err
	})
	eventually(t, "the neighbour to be steered", func() error { return expect("its next hop", neighbour.nextHop(t, protected), firstSlot) })
	s.flood(t)
	// A drain of its node would take the only protection away.
	exchange.awaitEviction(t, filterPod, false)
}

// A change to the fleet moves the contract to a new instance before the old one stops.
func (s *suite) replaceFilter(t *testing.T) {
	addResource(t, worker, peeringPort, "1")
	setFleet(t, onTrial+"  gigabitsPerSecond: 25\n")
	eventually(t, "the neighbour to be steered to the new instance", func() error {
		hop := neighbour.nextHop(t, protected)
		if hop == victim.address() {
			t.Fatal("the victim was left unprotected")
		}
		return expect("its next hop", hop, secondSlot)
	})
	must(t, expect("the new instance's node", exchange.pod(t, sparePod, ".spec.nodeName"), worker))
	s.flood(t)
	awaitFleet(t, "slots[0].state", "Idle")
	insist(t, exchange.kubectl("wait", fleet, "--for=condition=Available")...)

	run(t, victim.ixward("filter", "stop", "--all")...)
	s.converge(t)
}

type contract struct {
	State string
	Audit struct {
		Violated int
		Last     struct {
			Outcome  string
			Start    time.Time
			Coverage struct{ Packets int }
		}
	}
}

// victimsContract is empty while the agent has none to show.
func victimsContract(t *testing.T) (only contract) {
	output := insist(t, victim.ixward("filter", "status", "--output=json")...)
	if all := decode[struct{ Contracts []contract }](t, output).Contracts; len(all) > 0 {
		only = all[0]
	}
	return only
}

func (c contract) verifiedSince(begun time.Time) bool {
	last := c.Audit.Last
	return c.State == "filtering" && last.Outcome == "verified" && last.Start.After(begun) && last.Coverage.Packets > 0
}

// awaitVerified repeats an action until a verified round of the victim's audit has covered some later packets.
func awaitVerified(t *testing.T, action func()) {
	t.Helper()
	begun := time.Now()
	eventually(t, "a verified audit of the flood", func() error {
		action()
		now := victimsContract(t)
		if now.Audit.Violated > 0 {
			t.Fatalf("an honest filter's audit says violated: %s", insist(t, victim.ixward("filter", "status", "--output=json")...))
		}
		if !now.verifiedSince(begun) {
			return fmt.Errorf("the contract is %+v", now)
		}
		return nil
	})
}

// flood has the neighbour send bursts by its route, until they are audited.
func (s *suite) flood(t *testing.T) {
	t.Helper()
	inContainer(t, neighbour.router(), "ip", "route", "replace", protected, "via", neighbour.nextHop(t, protected))
	awaitVerified(t, func() { s.sendBurst(t) })
	eventually(t, "`ixward filter audit` to agree", func() error {
		if audit := run(t, victim.ixward("filter", "audit")...); !strings.Contains(audit, " verified (simulated)") {
			return fmt.Errorf("it says %s", audit)
		}
		return nil
	})
}

// sendBurst sends as many packets to each port. Only the wanted ones may arrive.
func (s *suite) sendBurst(t *testing.T) {
	t.Helper()
	send(t, inside(neighbour.router()), target, burst, floodPort, wantedPort)
	s.wanted += burst
	eventually(t, "the wanted packets to arrive, and no others", func() error {
		return expect("the count of each kind", fmt.Sprint(arrivals(t, inside(worker))), fmt.Sprint([]int{0, s.wanted}))
	})
}

func expect(what, got, want string) error {
	if got != want {
		return fmt.Errorf("%s is %q, not %q", what, got, want)
	}
	return nil
}
