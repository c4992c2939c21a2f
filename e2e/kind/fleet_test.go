//go:build e2e

package kind

import (
	"fmt"
	"testing"
)

const (
	fleet      = "filterfleet/ixward-filter"
	filterPod  = "ixward-filter-slot-0-0"
	sparePod   = "ixward-filter-slot-1-0"
	firstSlot  = "203.0.113.200"
	secondSlot = "203.0.113.201"
	// A node may take a simulated filter once it has this, as a label and as a resource.
	peeringPort = "example.com/peering-port"
)

const onHardware = `
  enclave: {sgx: {pccs: "https://pccs.exchange.example"}}
  port: {sriov: {resource: intel.com/peering_lan}}
`

const onTrial = `
  enclave: {simulated: true}
  port: {interface: peering, hostNetwork: true}
  resources: {requests: {cpu: 20m}}
  scheduling: {nodeSelector: {` + peeringPort + `: "true"}, extendedResources: {` + peeringPort + `: 1}}
`

// equippedNode has no kubelet, which would report this machine's own CPUs and hugepages.
const equippedNode = `
apiVersion: v1
kind: Node
metadata:
  name: equipped
  labels:
    feature.node.kubernetes.io/cpu-security.sgx.enabled: "true"
    feature.node.kubernetes.io/cpu-cpuid.VAES: "true"
    feature.node.kubernetes.io/network-sriov.configured: "true"
status:
  conditions: [{type: Ready, status: "True"}]
  capacity: {pods: 9, cpu: 8, memory: 8Gi, hugepages-1Gi: 4Gi, intel.com/peering_lan: 4, sgx.intel.com/enclave: 9, sgx.intel.com/provision: 9}
`

// setFleet upgrades the exchange's release. One instance may run, and an update may use the second slot.
func setFleet(t *testing.T, values string) {
	configure(t, exchange, "fleet", `
filterFleet:
  slots: [{number: 0, addresses: [`+firstSlot+`]}, {number: 1, addresses: [`+secondSlot+`]}]
  maxInstances: 1
  placement: {resources: {requests: {cpu: 20m}}}`+values)
}

func awaitFleet(t *testing.T, field, text string) string {
	t.Helper()
	return awaitStatus(t, exchange.name(), fleet, field, text)
}

func addResource(t *testing.T, node, name, amount string) {
	patch := fmt.Sprintf(`{"status": {"capacity": {%[1]q: %[2]q}, "allocatable": {%[1]q: %[2]q}}}`, name, amount)
	insist(t, "kubectl", "patch", "node", node, "--subresource=status", "--type=merge", "--patch", patch)
}

// A filter lands only on a node that has all its labels and resources, and until then the status names what is missing.
func placeFilter(t *testing.T) {
	why := condition("Scheduled", "message")
	exchange.admitPackets(t)
	setFleet(t, onHardware)
	awaitFleet(t, why, "the label feature.node.kubernetes.io/cpu-security.sgx.enabled=true")
	apply(t, equippedNode)
	awaitFleet(t, why, "fits no node: equipped lacks the resource sgx.intel.com/epc")
	addResource(t, "equipped", "sgx.intel.com/epc", "64Gi")
	awaitFleet(t, "slots[0].node", "equipped")

	for _, node := range nodes {
		joinLAN(t, node, "peering")
	}
	// One node has only the resource, and the other only the label.
	addResource(t, controlPlane, peeringPort, "1")
	run(t, "kubectl", "label", "node", worker, peeringPort+"=true")
	setFleet(t, onTrial)
	awaitFleet(t, "slots[0].state", "Draining")
	run(t, "kubectl", "delete", "node", "equipped")
	run(t, exchange.kubectl("delete", "pod", filterPod, "--force", "--ignore-not-found")...)
	awaitFleet(t, why, controlPlane+" lacks the label "+peeringPort+"=true; "+worker+" lacks the resource "+peeringPort)
	run(t, "kubectl", "label", "node", controlPlane, peeringPort+"=true")
	awaitFleet(t, "slots[0].node", controlPlane)
	awaitFleet(t, "enclave", "simulated")
}
