package specs

import (
	"encoding/json"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"ixward/operators/api/v1alpha1"
	"ixward/operators/internal/scheduling"
)

// Node Feature Discovery's labels.
const (
	sgxLabel = "feature.node.kubernetes.io/cpu-security.sgx.enabled"
	// The enclave is built for Ice Lake, which brought this instruction. Older processors have SGX too.
	iceLakeLabel = "feature.node.kubernetes.io/cpu-cpuid.VAES"
	sriovLabel   = "feature.node.kubernetes.io/network-sriov.configured"
)

// An instance stops by itself before this, whether or not its slices have moved.
const drainSeconds = 90

// Instance runs the filter in one slot. Two pods would answer for the same addresses, hence a StatefulSet.
func Instance(fleet *v1alpha1.FilterFleet, slot v1alpha1.Slot, publicKey string, config *corev1.ConfigMap) *appsv1.StatefulSet {
	spec, number := &fleet.Spec, Slot(slot.Number)
	annotations := fingerprint(publicKey, config)
	if spec.Port.Attachment != "" {
		annotations["k8s.v1.cni.cncf.io/networks"] = attachment(spec.Port, slot.MAC)
	}
	filter := corev1.Container{
		Name:            FilterComponent,
		Image:           spec.Image,
		ImagePullPolicy: spec.ImagePullPolicy,
		Args:            []string{"--config", configFolder + "/" + configFile, "--advertise", number.Endpoint(spec.Endpoint)},
		Ports:           []corev1.ContainerPort{{Name: number.label(), ContainerPort: filterPort}},
		Resources:       processors(spec),
	}
	if sriov := spec.Port.SRIOV; sriov != nil {
		// As the SR-IOV network device plugin names it.
		variable := "PCIDEVICE_" + strings.ToUpper(strings.NewReplacer(".", "_", "/", "_").Replace(sriov.Resource))
		filter.Args = append(filter.Args, "--pci-variable", variable)
	}
	sources := []corev1.VolumeProjection{configFiles(config), secretFile(FilterKeySecret, keyFile, keyFile)}
	if spec.Enclave.Simulated {
		sources = append(sources, secretFile(SimulatorSecret, simulatorFile, simulatorFile))
		annotations["ixward.io/simulator"] = digest(fleet.Status.SimulatedPolicy)
	} else {
		filter.VolumeMounts = []corev1.VolumeMount{{Name: "config", SubPath: quotingFile, MountPath: "/etc/" + quotingFile, ReadOnly: true}}
	}

	pod := confined(filter, spec.ImagePullSecrets, projected(sources...), scratch("state"))
	pod.TerminationGracePeriodSeconds = new(int64(drainSeconds))
	pod.TopologySpreadConstraints = scheduling.Spread(FilterComponent)
	if spec.Port.HostNetwork {
		pod.HostNetwork, pod.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}
	grantPort(spec.Port, &pod)
	scheduling.Apply(withHardware(spec), &pod)
	return single(child(fleet, "FilterFleet", number.Name(), number.labels()), fleet.Name, annotations, pod)
}

// processors are guaranteed and whole by default, so that the kubelet's static CPU manager gives them to this pod alone.
func processors(spec *v1alpha1.FilterFleetSpec) corev1.ResourceRequirements {
	if len(spec.Resources.Requests)+len(spec.Resources.Limits) > 0 {
		return spec.Resources
	}
	guaranteed := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(2*int64(spec.Port.Queues)+1, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity((1024+64*int64(spec.Port.Queues))<<20, resource.BinarySI),
	}
	return corev1.ResourceRequirements{Requests: guaranteed, Limits: guaranteed}
}

// grantPort gives DPDK what it needs to open the port. An added capability would not reach a process that is not root.
func grantPort(port v1alpha1.Port, pod *corev1.PodSpec) {
	pod.SecurityContext.RunAsNonRoot, pod.SecurityContext.RunAsUser = nil, new(int64(0))
	capabilities := pod.Containers[0].SecurityContext.Capabilities
	capabilities.Add = []corev1.Capability{"IPC_LOCK"}
	if port.SRIOV == nil {
		capabilities.Add = append(capabilities.Add, "NET_ADMIN", "NET_RAW")
	}
}

// withHardware adds the labels and devices that the enclave and the port need to the user's own, which win.
func withHardware(spec *v1alpha1.FilterFleetSpec) v1alpha1.Scheduling {
	labels, devices, one := map[string]string{}, map[string]resource.Quantity{}, resource.MustParse("1")
	if spec.Enclave.SGX != nil {
		labels[sgxLabel], labels[iceLakeLabel] = "true", "true"
		// The enclave's heap is 512 MiB. The quote is made in this pod, which takes the provisioning device.
		devices["sgx.intel.com/epc"] = resource.MustParse("576Mi")
		devices["sgx.intel.com/enclave"], devices["sgx.intel.com/provision"] = one, one
	}
	if sriov := spec.Port.SRIOV; sriov != nil {
		labels[sriovLabel] = "true"
		devices[sriov.Resource], devices[corev1.ResourceHugePagesPrefix+sriov.HugepageSize] = one, *sriov.Hugepages
	}
	rules := spec.Scheduling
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
