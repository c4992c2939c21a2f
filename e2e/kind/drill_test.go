//go:build e2e

package kind

// All four services under load, while everything that an operator may meet happens to them. `make drill` runs it.

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// On a machine that runs the whole exchange, a packet or a report can take far longer than on a real one.
func (s *suite) startPatientFilter(t *testing.T) {
	write(t, victim.file("added/patience.yaml"), "filter: {audit: {period: 5s, max-delay: 2s, deadline: 10s}}")
	write(t, victim.file("added/policy.yaml"), fmt.Sprintf(
		"importPolicy: {rules: [{name: %s, neighbour: %d, local-preference: %d}]}", plantedName, neighbour.asn(), plantedPreference))
	s.steered = []string{guardedPrefix, protected}
	s.filterFlood(t)
}

func (s *suite) drill(t *testing.T) {
	for _, d := range domains {
		s.records[d] = d.records(t)
	}
	load := s.flows()
	defer load.keepUp(t)()
	disturb := func(name string, action func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			action(t)
			load.confirm(t)
			awaitVerified(t, func() {})
			s.confirmAllWell(t)
			s.scraped += scrape(t)
		})
	}
	disturb("disturb nothing", awaitPlantedRoutes)
	disturb("kill what steers", func(t *testing.T) {
		exchange.killOne(t, "route-server", "registry", "placement", "operator")
		partner.killOne(t, "route-server", "registry")
		s.restartDatabases(t)
	})
	disturb("kill what carries packets", func(t *testing.T) {
		exchange.kill(t, filterPod)
		for _, d := range domains {
			d.kill(t, "ixward-splitbox-slot-0-0")
		}
		run(t, kubectl(near.name(), "delete", "pod", "port1-surelink-0")...)
	})
	disturb("partition the domains", func(t *testing.T) {
		defer partition(t)()
		// Routes stop changing, and packets must not notice.
		time.Sleep(45 * time.Second)
		load[1:].confirm(t)
	})
	disturb("rotate certificates", rotateCertificates)
	disturb("trust two enclaves", s.trustBothEnclaves)
	for _, d := range domains {
		disturb("upgrade the "+d.name(), d.upgradeAll)
	}
	for _, m := range members {
		disturb("upgrade "+m.name(), func(t *testing.T) { s.upgradeMember(t, m) })
	}
	for _, d := range domains {
		disturb("kill a proxy of the "+d.name(), func(t *testing.T) { d.killOne(t, "envoy") })
	}
	if *soakTime > 0 {
		disturb("soak", soak)
	}
	t.Run("forge packets", forgePackets)
	t.Run("search for planted values", s.searchOperators)
}

// partition drops all that the nodes forward between the two operators' pods, and waits until that shows.
func partition(t *testing.T) (heal func()) {
	pods := func(d domain) string {
		return strings.Join(strings.Fields(insist(t, d.kubectl("get", "pods", "--field-selector=spec.hostNetwork=false",
			"--output=jsonpath={.items[*].status.podIP}")...)), ", ")
	}
	table := fmt.Sprintf(`table ip partition { chain between { type filter hook forward priority filter
ip saddr {%[1]s} ip daddr {%[2]s} drop; ip saddr {%[2]s} ip daddr {%[1]s} drop; }; }`, pods(exchange), pods(partner))
	for _, node := range nodes {
		inContainer(t, node, "nft", table)
	}
	eventually(t, "`ixward check` to notice", func() error {
		if _, err := try("", exchange.ixward("check")...); err == nil {
			return errors.New("it passes")
		}
		return nil
	})
	return func() {
		for _, node := range nodes {
			inContainer(t, node, "nft", "delete table ip partition")
		}
	}
}

// rotateCertificates replaces the public ones, and the internal ones with their CA, as docs/install.md says.
func rotateCertificates(t *testing.T) {
	for _, d := range domains {
		d.issueCertificate(t, 200)
		apply(t, run(t, d.certificateSecret("--dry-run=client", "--output=yaml")...))
		run(t, d.kubectl("delete", "secret", "ixward-envoy-tls")...)
		run(t, d.helm("upgrade")...)
		refreshFiles(t, d)

		text, err := os.ReadFile(d.file("tls.crt"))
		must(t, err)
		block, _ := pem.Decode(text)
		certificate, err := x509.ParseCertificate(block.Bytes)
		must(t, err)
		eventually(t, "Envoy to show the new certificate", func() error {
			if output := insist(t, d.ixward("check")...); !strings.Contains(output, certificate.NotAfter.Format(time.RFC3339)) {
				return errors.New(output)
			}
			return nil
		})
	}
}

// forgePackets sends unfiltered packets under the filter's MAC. No round that covers them may be verified.
func forgePackets(t *testing.T) {
	const address, port = "198.18.127.2", 19
	router := inside(neighbour.router())
	entries := router.run(t, "ip", "-json", "neighbour", "show", neighbour.nextHop(t, protected))
	filter := decode[[]struct{ LLAddr string }](t, entries)[0].LLAddr
	router.run(t, "ip", "link", "add", "forger", "link", "eth0", "address", filter, "up", "type", "macvlan")
	// A checksum that is left to the device would make the rounds unverified.
	router.run(t, "ethtool", "-K", "eth0", "tx", "off")
	router.run(t, "ip", "neighbour", "add", address, "lladdr", victim.mac(), "dev", "forger")
	router.run(t, "ip", "route", "add", address, "dev", "forger", "src", neighbour.address())
	begun := time.Now()
	eventually(t, "the audit to find a violation", func() error {
		send(t, router, address, burst, port)
		now := victimsContract(t)
		if now.verifiedSince(begun) {
			t.Fatalf("a round with forged packets was verified: %+v", now)
		}
		if now.Audit.Violated == 0 {
			return fmt.Errorf("the contract is %+v", now)
		}
		return nil
	})
}
