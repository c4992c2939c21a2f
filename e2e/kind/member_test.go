//go:build e2e

package kind

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// A member is a number from 1, which gives its AS number and its addresses on the peering LAN.
type member int

// Each of these has a router and an agent.
var members = []member{1, 2, 3}

const agentPod = "port1-agent-0"

// latecomer is in the import too, but enrols only after the backup.
const latecomer member = 4

func (m member) asn() int             { return 64500 + int(m) }
func (m member) address() string      { return fmt.Sprint("203.0.113.", int(m)) }
func (m member) mac() string          { return fmt.Sprintf("00:00:5e:00:53:%02d", int(m)) }
func (m member) agentAddress() string { return fmt.Sprint("203.0.113.", 100+int(m)) }

// node is where the member's pods run.
func (m member) node() string { return nodes[int(m)%len(nodes)] }

// block is the third byte of the member's /18 in 198.18.0.0/16.
func (m member) block() int { return 64 * int(m) }

// name is the member's namespace, and its folder on the desk.
func (m member) name() string            { return fmt.Sprint("as", m.asn()) }
func (m member) file(name string) string { return desk + "/" + m.name() + "/" + name }

// export is an IX-F member export, version 1.0.
func export(listed ...member) string {
	var records []string
	for _, m := range listed {
		records = append(records, fmt.Sprintf(`{"asnum": %d, "name": "Network %d", "connection_list": [{
  "ixp_id": 1, "state": "active",
  "vlan_list": [{"vlan_id": 1, "ipv4": {"address": %q, "routeserver": true, "mac_addresses": [%q]}}]
}]}`, m.asn(), int(m), m.address(), m.mac()))
	}
	return `{"version": "1.0", "timestamp": "2026-01-01T00:00:00Z",
"ixp_list": [{"ixp_id": 1, "ixf_id": 1, "shortname": "Example IX", "vlan": [{"id": 1, "name": "Peering LAN"}]}],
"member_list": [` + strings.Join(records, ",\n") + "]}\n"
}

// enrol gets a token from each operator, and has the member enrol a new key with both.
func (m member) enrol(t *testing.T) {
	command := atDesk("enrol", "--key", m.file("port.key"), "--wait", patience.String())
	for _, d := range domains {
		token := write(t, m.file(string(d)+".token"), insist(t, d.ixward("member", "token", m.address())...))
		flag := "--" + string(d)
		command = append(command, flag, d.registry(), flag+"-ca", d.file("ca.crt"), flag+"-token-file", token)
	}
	insist(t, command...)
}

// prepare puts the agent's address on a node, and makes all that its release needs.
func (m member) prepare(t *testing.T) {
	inContainer(t, m.node(), "ip", "address", "add", m.agentAddress()+"/24", "dev", "eth0")
	write(t, m.file("values.yaml"), fmt.Sprintf(`
image: {registry: localhost, tag: %s}
keySecret: port-key
nodeSelector: {kubernetes.io/hostname: %s}
bgp: {addresses: [%s], neighbours: [{address: %s}]}
filters: {disabled: [bogon-asn]}
monitoring: {port: %d}
resources: {requests: {cpu: 20m}}
`, firstTag, m.node(), m.agentAddress(), m.address(), 9200+int(m)))
	run(t, "kubectl", "create", "namespace", m.name())
	run(t, kubectl(m.name(), "create", "secret", "generic", "port-key", "--from-file", m.file("port.key"))...)
}

// helm installs or upgrades the member's release.
func (m member) helm(verb string, flags ...string) []string {
	arguments := []string{verb, "port1", "charts/ixward-member", "-f", operatorsFile, "-f", m.file("values.yaml")}
	return helm(m.name(), slices.Concat(arguments, additions(m.name()), flags)...)
}

// ixward is a command in the agent's pod.
func (m member) ixward(arguments ...string) []string {
	return append(kubectl(m.name(), "exec", agentPod, "--", "ixward"), arguments...)
}

func (m member) check() []string { return m.ixward("check", "--config", "/etc/ixward/agent.yaml") }

// directoryVersion is that of the directory which the agent uses.
func (m member) directoryVersion(t *testing.T) uint64 {
	type status struct {
		Version uint64 `json:"directory_version"`
	}
	return decode[status](t, insist(t, m.ixward("status", "--output=json")...)).Version
}
