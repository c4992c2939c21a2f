package specs

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

// Node Feature Discovery sets it.
const sriovLabel = "feature.node.kubernetes.io/network-sriov.configured"

// attach gives a pod all that DPDK needs to open the port in a slot, and sends it to a node that has it.
func attach(pod *corev1.PodSpec, annotations map[string]string, port v1alpha1.Port, slot v1alpha1.Slot, rules v1alpha1.Scheduling) {
	if port.Attachment != "" {
		annotations["k8s.v1.cni.cncf.io/networks"] = attachment(port, slot.MAC)
	}
	if port.HostNetwork {
		pod.HostNetwork, pod.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}
	// An added capability would not reach a process that is not root.
	pod.SecurityContext.RunAsNonRoot, pod.SecurityContext.RunAsUser = nil, new(int64(0))
	capabilities := pod.Containers[0].SecurityContext.Capabilities
	capabilities.Add = []corev1.Capability{"IPC_LOCK"}
	if sriov := port.SRIOV; sriov == nil {
		capabilities.Add = append(capabilities.Add, "NET_ADMIN", "NET_RAW")
	} else {
		rules = needing(rules, map[string]string{sriovLabel: "true"}, map[string]resource.Quantity{
			sriov.Resource: resource.MustParse("1"),
			corev1.ResourceHugePagesPrefix + sriov.HugepageSize: *sriov.Hugepages,
		})
	}
	scheduling.Apply(rules, pod)
}

// needing adds labels and devices to the rules' own, which win.
func needing(rules v1alpha1.Scheduling, labels map[string]string, devices map[string]resource.Quantity) v1alpha1.Scheduling {
	maps.Copy(labels, rules.NodeSelector)
	maps.Copy(devices, rules.ExtendedResources)
	rules.NodeSelector, rules.ExtendedResources = labels, devices
	return rules
}

// attachment is Multus's annotation, in the form that can ask for an interface's name and MAC.
func attachment(port v1alpha1.Port, mac string) string {
	network := section{"name": port.Attachment, "interface": port.Interface, "mac": mac}
	if namespace, name, found := strings.Cut(port.Attachment, "/"); found {
		network["namespace"], network["name"] = namespace, name
	}
	text, _ := json.Marshal([]section{network.given()}) // Strings always encode.
	return string(text)
}

// device is the port as a program's configuration writes it, but for a virtual function's address.
func device(port v1alpha1.Port) section {
	settings := section{"queues": port.Queues, "mtu": port.MTU}
	if port.SRIOV == nil {
		settings["virtual"] = fmt.Sprintf("net_af_packet0,iface=%s,qpairs=%d", port.Interface, port.Queues)
	}
	return settings
}

// pciVariable is where the SR-IOV network device plugin puts the function's address.
func pciVariable(sriov *v1alpha1.SRIOV) string {
	return "PCIDEVICE_" + strings.ToUpper(strings.NewReplacer(".", "_", "/", "_").Replace(sriov.Resource))
}

// guaranteed is whole CPUs, which the kubelet's static CPU manager gives to one pod alone, unless the user has chosen.
func guaranteed(chosen corev1.ResourceRequirements, cpus, mebibytes int32) corev1.ResourceRequirements {
	if len(chosen.Requests)+len(chosen.Limits) > 0 {
		return chosen
	}
	amounts := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(cpus), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(mebibytes)<<20, resource.BinarySI),
	}
	return corev1.ResourceRequirements{Requests: amounts, Limits: amounts}
}
